#include "interpose/rebind.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/linkage.h"
#include "runtime/modules.h"
#include "runtime/shared/base/hash.h"
#include "runtime/shared/base/system_call.h"

enum { FILTER_BITS = 12, WINDOW_REACH = 128 << 10 };

struct window {
    uintptr_t start, end;
    int protection;
};

// Keeps some pages writable, since neighbouring words tend to change together.
struct editor {
    struct dl_phdr_info object;
    struct window open;
    bool has_failed;
};

struct job {
    enum rebinding_direction direction;
    const struct link_map *allocator;
    uint64_t filter[(1 << FILTER_BITS) / 64]; // Of the addresses that are to be replaced.
};

// Without dl_iterate_phdr, whose lock stays taken in a child that another thread forks meanwhile.
static struct editor edit(const struct link_map *object)
{
    struct dl_phdr_info headers = {.dlpi_addr = object->l_addr};
    const ElfW(Ehdr) *header = (const void *)code_range_around(object->l_ld).start;
    if (!object->l_prev) {
        headers.dlpi_phdr = (const void *)getauxval(AT_PHDR);
        headers.dlpi_phnum = (ElfW(Half))getauxval(AT_PHNUM);
    } else if (header && header->e_ident[EI_MAG0] == ELFMAG0 &&
               header->e_ident[EI_MAG1] == ELFMAG1) {
        headers.dlpi_phdr = (const void *)((const char *)header + header->e_phoff);
        headers.dlpi_phnum = header->e_phnum;
    }
    return (struct editor){.object = headers};
}

// Pages around the address that all have one protection; none if it is not in the object.
static struct window window_around(const struct dl_phdr_info *object, uintptr_t address)
{
    uintptr_t size = (uintptr_t)getpagesize(), page = address & -size;
    struct window window = {0};
    for (const ElfW(Phdr) *header = object->dlpi_phdr;
         header < object->dlpi_phdr + object->dlpi_phnum; header++) {
        uintptr_t start = object->dlpi_addr + header->p_vaddr, end = start + header->p_memsz;
        struct window near = {GREATER(start & -size, page - LESSER(page, WINDOW_REACH)),
                              LESSER(end & -size, page + WINDOW_REACH), PROT_READ};
        if (header->p_type == PT_GNU_RELRO && address >= near.start && address < near.end)
            return near;
        if (header->p_type != PT_LOAD || address < start || address >= end)
            continue;
        int protection = PROT_READ | (header->p_flags & PF_W ? PROT_WRITE : 0) |
                         (header->p_flags & PF_X ? PROT_EXEC : 0);
        window = protection == PROT_READ
                     ? (struct window){near.start, GREATER(near.end, page + size), protection}
                     : (struct window){page, page + size, protection};
    }
    return window;
}

static bool protect(struct window window, int more)
{
    return SYSTEM_CALL(SYS_mprotect, window.start, window.end - window.start,
                       window.protection | more) == 0;
}

// False if some word could not be changed.
static bool finish(struct editor *editor)
{
    if (editor->open.end && !(editor->open.protection & PROT_WRITE))
        protect(editor->open, 0);
    editor->open = (struct window){0};
    return !editor->has_failed;
}

static bool make_writable(struct editor *editor, uintptr_t address)
{
    if (address >= editor->open.start && address < editor->open.end)
        return true;
    finish(editor);
    struct window window = window_around(&editor->object, address);
    if (window.end && protect(window, PROT_WRITE))
        editor->open = window;
    return editor->open.end;
}

// The word may be a variable that another thread sets at this moment.
static void replace(struct editor *editor, const void *word, uintptr_t old, uintptr_t new)
{
    if ((uintptr_t)word % sizeof new == 0 && make_writable(editor, (uintptr_t)word))
        atomic_compare_exchange_strong((_Atomic uintptr_t *)word, &old, new);
    else
        editor->has_failed = true;
}

static uintptr_t origin_of(const struct job *job, const struct hook *hook)
{
    return (uintptr_t)(job->direction == TO_HOOKS ? *hook->real : hook->function);
}

static uintptr_t goal_of(const struct job *job, const struct hook *hook)
{
    return (uintptr_t)(job->direction == TO_HOOKS ? hook->function : *hook->real);
}

static unsigned filter_bit(uintptr_t address)
{
    return (unsigned)hash_top(address, 64 - FILTER_BITS);
}

static bool rebind_symbols(const struct job *job, const struct link_map *definer)
{
    struct editor editor = edit(definer);
    for (const struct hook *hook = hooks; hook->name; hook++) {
        // An earlier version of the name is often the same function.
        for (int old = 0; old < 2 && hook->definer == definer; old++) {
            const ElfW(Sym) *symbol = linkage_symbol(definer, hook->name, old);
            if (symbol && definer->l_addr + symbol->st_value == origin_of(job, hook))
                replace(&editor, &symbol->st_value, symbol->st_value,
                        goal_of(job, hook) - definer->l_addr);
        }
    }
    return finish(&editor);
}

static bool stays_direct(const struct job *job, const struct hook *hook,
                         const struct link_map *object, bool is_call)
{
    return !hook_is_exported(hook) &&
           (object == hook->definer || (object == job->allocator && is_call));
}

static bool has_direct_calls(const struct job *job, const struct link_map *object)
{
    for (const struct hook *hook = hooks; hook->name; hook++)
        if (hook->definer && stays_direct(job, hook, object, true))
            return true;
    return false;
}

// A slot that is bound lazily, and not yet, would get the hook from the symbol table.
static void rebind_relocations(const struct job *job, struct editor *editor,
                               const struct link_map *object, long table_tag, long size_tag)
{
    const ElfW(Rela) *table = linkage_table(object, table_tag);
    const ElfW(Sym) *symbols = linkage_table(object, DT_SYMTAB);
    const char *strings = linkage_table(object, DT_STRTAB);
    size_t count = table ? linkage_number(object, size_tag) / sizeof *table : 0;
    bool is_call = table_tag == DT_JMPREL, may_be_direct = is_call && has_direct_calls(job, object);
    for (size_t i = is_call ? 0 : linkage_number(object, DT_RELACOUNT); i < count; i++) {
        size_t symbol = ELF64_R_SYM(table[i].r_info);
        const void *slot = (const void *)(object->l_addr + table[i].r_offset);
        uintptr_t bound;
        if (!symbol)
            continue;
        memcpy(&bound, slot, sizeof bound);
        unsigned bit = filter_bit(bound);
        if (!may_be_direct && !(job->filter[bit / 64] >> bit % 64 & 1))
            continue;
        for (const struct hook *hook = hooks; hook->name; hook++) {
            bool is_direct = hook->definer && stays_direct(job, hook, object, is_call);
            bool is_due = is_direct ? is_call && bound != (uintptr_t)*hook->real
                                    : hook->definer && bound == origin_of(job, hook);
            if (is_due && strcmp(strings + symbols[symbol].st_name, hook->name) == 0)
                replace(editor, slot, bound,
                        is_direct ? (uintptr_t)*hook->real : goal_of(job, hook));
        }
    }
}

bool rebind(enum rebinding_direction direction)
{
    struct job job = {.direction = direction, .allocator = linkage_next_definer("malloc")};
    bool has_work = false, is_whole = true;
    for (const struct hook *hook = hooks; hook->name; hook++) {
        unsigned bit = filter_bit(origin_of(&job, hook));
        job.filter[bit / 64] |= (uint64_t)(hook->definer != NULL) << bit % 64;
        has_work |= hook->definer != NULL;
    }
    for (struct link_map *object = linkage_first(); has_work && object; object = object->l_next)
        is_whole &= rebind_symbols(&job, object);
    for (struct link_map *object = linkage_first(); has_work && object; object = object->l_next) {
        struct editor editor = edit(object);
        rebind_relocations(&job, &editor, object, DT_RELA, DT_RELASZ);
        rebind_relocations(&job, &editor, object, DT_JMPREL, DT_PLTRELSZ);
        is_whole &= finish(&editor);
    }
    return is_whole;
}

static void pin_relocations(const struct link_map *definer, bool (*is_wanted)(const char *name),
                            long table_tag, long size_tag)
{
    const struct link_map *self = linkage_self();
    struct editor editor = edit(self);
    const ElfW(Rela) *table = linkage_table(self, table_tag);
    const ElfW(Sym) *symbols = linkage_table(self, DT_SYMTAB);
    const char *strings = linkage_table(self, DT_STRTAB);
    size_t count = table ? linkage_number(self, size_tag) / sizeof *table : 0;
    for (size_t i = 0; i < count; i++) {
        const char *name = strings + symbols[ELF64_R_SYM(table[i].r_info)].st_name;
        void *const *slot = (void *const *)(self->l_addr + table[i].r_offset);
        void *function = *name && is_wanted(name) ? linkage_address(definer, name, false) : NULL;
        if (function && *slot != function)
            replace(&editor, slot, (uintptr_t)*slot, (uintptr_t)function);
    }
    finish(&editor);
}

void rebind_own_imports(const struct link_map *definer, bool (*is_wanted)(const char *name))
{
    pin_relocations(definer, is_wanted, DT_RELA, DT_RELASZ);
    pin_relocations(definer, is_wanted, DT_JMPREL, DT_PLTRELSZ);
}

void rebind_to_exports(const struct link_map *definer, const char *const *names, size_t count)
{
    struct editor editor = edit(definer);
    for (const char *const *name = names; name < names + count; name++) {
        const ElfW(Sym) *symbol = linkage_symbol(definer, *name, false);
        if (symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC)
            replace(&editor, &symbol->st_value, symbol->st_value,
                    (uintptr_t)linkage_address(linkage_self(), *name, false) - definer->l_addr);
    }
    finish(&editor);
}

// The loader passes over a symbol whose value is 0.
void rebind_withdraw(enum hook_kind kind)
{
    struct editor editor = edit(linkage_self());
    for (const struct hook *hook = hooks; hook->name; hook++) {
        const ElfW(Sym) *symbol =
            hook->kind == kind ? linkage_symbol(linkage_self(), hook->name, false) : NULL;
        if (symbol)
            replace(&editor, &symbol->st_value, symbol->st_value, 0);
    }
    finish(&editor);
}
