#include "interpose/rebind.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/linkage.h"
#include "runtime/modules.h"
#include "runtime/shared/base/system_call.h"

struct job {
    struct link_map *definer, *allocator;
    struct code_range code; // The definer's.
    bool has_failed;
};

static int protection_at(const struct dl_phdr_info *object, uintptr_t address, uintptr_t page)
{
    int protection = PROT_NONE;
    for (const ElfW(Phdr) *header = object->dlpi_phdr;
         header < object->dlpi_phdr + object->dlpi_phnum; header++) {
        uintptr_t start = object->dlpi_addr + header->p_vaddr, end = start + header->p_memsz;
        if (header->p_type == PT_GNU_RELRO && address >= (start & -page) && address < (end & -page))
            return PROT_READ;
        if (header->p_type == PT_LOAD && address >= start && address < end)
            protection = PROT_READ | (header->p_flags & PF_W ? PROT_WRITE : 0) |
                         (header->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return protection;
}

static bool overwrite(const struct dl_phdr_info *object, const void *word, uintptr_t value)
{
    uintptr_t page = (uintptr_t)getpagesize();
    void *start = (void *)((uintptr_t)word & -page);
    int protection = protection_at(object, (uintptr_t)word, page);
    if (protection == PROT_NONE || (uintptr_t)word % sizeof value ||
        SYSTEM_CALL(SYS_mprotect, start, page, protection | PROT_WRITE) != 0)
        return false;
    *(volatile uintptr_t *)word = value;
    SYSTEM_CALL(SYS_mprotect, start, page, protection);
    return true;
}

static bool is_of_job(const struct job *job, const struct hook *hook)
{
    return hook->function && code_range_holds(job->code, (uintptr_t)*hook->real);
}

// A slot that is bound lazily, and not yet, will get the hook from the symbol table.
static void rebind_relocations(struct job *job, const struct dl_phdr_info *object,
                               const struct link_map *map, long table_tag, long size_tag)
{
    const ElfW(Rela) *table = linkage_table(map, table_tag);
    const ElfW(Sym) *symbols = linkage_table(map, DT_SYMTAB);
    const char *strings = linkage_table(map, DT_STRTAB);
    size_t count = table ? linkage_number(map, size_tag) / sizeof *table : 0;
    bool is_direct = map == job->definer || (map == job->allocator && table_tag == DT_JMPREL);
    for (size_t i = 0; i < count; i++) {
        size_t symbol = ELF64_R_SYM(table[i].r_info);
        const void *slot = (const void *)(map->l_addr + table[i].r_offset);
        void *bound;
        if (!symbol || (is_direct && table_tag != DT_JMPREL))
            continue;
        memcpy(&bound, slot, sizeof bound);
        if (!is_direct && !code_range_holds(job->code, (uintptr_t)bound))
            continue;
        for (const struct hook *each = hooks; each->name; each++)
            if (is_of_job(job, each) && (is_direct ? bound != *each->real : bound == *each->real) &&
                strcmp(strings + symbols[symbol].st_name, each->name) == 0)
                job->has_failed |=
                    !overwrite(object, slot, (uintptr_t)(is_direct ? *each->real : each->function));
    }
}

static int rebind_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct job *job = context;
    struct link_map *map = linkage_first();
    while (map && (map->l_addr != object->dlpi_addr || map->l_name != object->dlpi_name))
        map = map->l_next;
    if (!map)
        return 0;
    for (const struct hook *each = hooks; map == job->definer && each->name; each++)
        if (is_of_job(job, each))
            job->has_failed |= !overwrite(object, &linkage_symbol(map, each->name, false)->st_value,
                                          (uintptr_t)each->function - map->l_addr);
    rebind_relocations(job, object, map, DT_RELA, DT_RELASZ);
    rebind_relocations(job, object, map, DT_JMPREL, DT_PLTRELSZ);
    return 0;
}

bool rebind(struct link_map *definer, enum hook_kind kind)
{
    struct job job = {definer, linkage_next_definer("malloc"), code_range_around(definer->l_ld),
                      false};
    for (const struct hook *hook = hooks; hook->name; hook++)
        if (hook->kind == kind && !*hook->real &&
            linkage_definer(linkage_first(), hook->name) == definer)
            *hook->real = linkage_address(definer, hook->name, false);
    dl_iterate_phdr(rebind_object, &job);
    return !job.has_failed;
}

// For a shared object, whose first segment begins with its headers.
static struct dl_phdr_info headers_of(const struct link_map *object)
{
    const ElfW(Ehdr) *header = (const void *)code_range_around(object->l_ld).start;
    return (struct dl_phdr_info){.dlpi_addr = object->l_addr,
                                 .dlpi_phdr =
                                     (const void *)((const char *)header + header->e_phoff),
                                 .dlpi_phnum = header->e_phnum};
}

static void pin_relocations(const struct link_map *definer, bool (*is_wanted)(const char *name),
                            long table_tag, long size_tag)
{
    const struct link_map *self = linkage_self();
    const struct dl_phdr_info headers = headers_of(self);
    const ElfW(Rela) *table = linkage_table(self, table_tag);
    const ElfW(Sym) *symbols = linkage_table(self, DT_SYMTAB);
    const char *strings = linkage_table(self, DT_STRTAB);
    size_t count = table ? linkage_number(self, size_tag) / sizeof *table : 0;
    for (size_t i = 0; i < count; i++) {
        const char *name = strings + symbols[ELF64_R_SYM(table[i].r_info)].st_name;
        void *const *slot = (void *const *)(self->l_addr + table[i].r_offset);
        void *function = *name && is_wanted(name) ? linkage_address(definer, name, false) : NULL;
        if (function && *slot != function)
            overwrite(&headers, slot, (uintptr_t)function);
    }
}

void rebind_own_imports(const struct link_map *definer, bool (*is_wanted)(const char *name))
{
    pin_relocations(definer, is_wanted, DT_RELA, DT_RELASZ);
    pin_relocations(definer, is_wanted, DT_JMPREL, DT_PLTRELSZ);
}

void rebind_symbol(const struct link_map *definer, const char *name, const void *function)
{
    const struct dl_phdr_info headers = headers_of(definer);
    const ElfW(Sym) *symbol = linkage_symbol(definer, name, false);
    // The loader passes over a symbol whose value is 0.
    if (symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC)
        overwrite(&headers, &symbol->st_value,
                  function ? (uintptr_t)function - definer->l_addr : 0);
}
