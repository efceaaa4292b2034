#include "interpose/rebind.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/base/compiler.h"
#include "runtime/linkage.h"

struct job {
    struct link_map *definer;
    const struct rebinding *rebindings;
    size_t count;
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

static void overwrite(struct job *job, const struct dl_phdr_info *object, const void *word,
                      uintptr_t value)
{
    uintptr_t page = (uintptr_t)getpagesize();
    void *start = (void *)((uintptr_t)word & -page);
    int protection = protection_at(object, (uintptr_t)word, page);
    if (protection == PROT_NONE || (uintptr_t)word % sizeof value ||
        mprotect(start, page, protection | PROT_WRITE) != 0) {
        job->has_failed = true;
        return;
    }
    *(volatile uintptr_t *)word = value;
    mprotect(start, page, protection);
}

// A slot that is bound lazily, and not yet, will get the hook from the symbol table.
static void rebind_relocations(struct job *job, const struct dl_phdr_info *object,
                               const struct link_map *map, long table_tag, long size_tag)
{
    const ElfW(Rela) *table = linkage_table(map, table_tag);
    const ElfW(Sym) *symbols = linkage_table(map, DT_SYMTAB);
    const char *strings = linkage_table(map, DT_STRTAB);
    for (size_t i = 0; table && i < linkage_number(map, size_tag) / sizeof *table; i++) {
        size_t symbol = ELF64_R_SYM(table[i].r_info);
        const void *slot = (const void *)(map->l_addr + table[i].r_offset);
        for (const struct rebinding *each = job->rebindings;
             symbol && each < job->rebindings + job->count; each++)
            if (*each->real && strcmp(strings + symbols[symbol].st_name, each->name) == 0 &&
                memcmp(slot, each->real, sizeof *each->real) == 0)
                overwrite(job, object, slot, (uintptr_t)each->hook);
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
    for (const struct rebinding *each = job->rebindings;
         map == job->definer && each < job->rebindings + job->count; each++)
        if (*each->real)
            overwrite(job, object, &linkage_symbol(map, each->name, false)->st_value,
                      (uintptr_t)each->hook - map->l_addr);
    rebind_relocations(job, object, map, DT_RELA, DT_RELASZ);
    rebind_relocations(job, object, map, DT_JMPREL, DT_PLTRELSZ);
    return 0;
}

bool rebind(struct link_map *definer, const struct rebinding *rebindings, size_t count)
{
    struct job job = {definer, rebindings, count, false};
    for (size_t i = 0; i < count; i++)
        *rebindings[i].real = linkage_address(definer, rebindings[i].name, false);
    dl_iterate_phdr(rebind_object, &job);
    return !job.has_failed;
}
