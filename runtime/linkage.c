#include "runtime/linkage.h"

#include <dlfcn.h>
#include <stdint.h>
#include <string.h>
#include <sys/auxv.h>

#include "runtime/objects.h"

enum { VERSION_IS_HIDDEN = 0x8000 };

bool linkage_stands_first;

struct link_map *linkage_self(void)
{
    static struct link_map *self;
    struct loaded_object found;
    if (!self && object_find((uintptr_t)linkage_self, &found))
        self = found.map;
    return self;
}

struct link_map *linkage_first(void)
{
    struct link_map *object = linkage_self();
    while (object && object->l_prev)
        object = object->l_prev;
    return object;
}

uintptr_t linkage_number(const struct link_map *object, long tag)
{
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

const void *linkage_table(const struct link_map *object, long tag)
{
    // The loader relocates these entries in most objects, but not in a read-only section.
    uintptr_t address = linkage_number(object, tag);
    return (const void *)(address && address < object->l_addr ? address + object->l_addr : address);
}

struct query {
    const ElfW(Sym) * symbols;
    const char *strings;
    const uint16_t *versions;
    const char *name;
    bool old;
};

static bool matches(const struct query *query, uint32_t index)
{
    const ElfW(Sym) *symbol = &query->symbols[index];
    bool is_old = query->versions && query->versions[index] & VERSION_IS_HIDDEN;
    return symbol->st_shndx != SHN_UNDEF && ELF64_ST_BIND(symbol->st_info) != STB_LOCAL &&
           is_old == query->old && strcmp(query->strings + symbol->st_name, query->name) == 0;
}

static uint32_t gnu_hash(const char *name)
{
    uint32_t hash = 5381;
    for (; *name; name++)
        hash = hash * 33 + (unsigned char)*name;
    return hash;
}

// The table's Bloom filter, which rules most objects out.
static bool may_define(const uint32_t *table, uint32_t hash)
{
    uint64_t word = table[2] ? ((const uint64_t *)(table + 4))[hash / 64 & (table[2] - 1)] : 0;
    return word >> hash % 64 & word >> (hash >> table[3]) % 64 & 1;
}

static const ElfW(Sym) *
    search_gnu_hash(const struct query *query, const uint32_t *table, uint32_t hash)
{
    uint32_t bucket_count = table[0], first_hashed = table[1];
    const uint32_t *buckets = table + 4 + table[2] * (sizeof(ElfW(Addr)) / sizeof *table);
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
        uint32_t link = buckets[bucket_count + index - first_hashed];
        if (link >> 1 == hash >> 1 && matches(query, index))
            return &query->symbols[index];
        if (link & 1)
            break;
    }
    return NULL;
}

const ElfW(Sym) * linkage_symbol(const struct link_map *object, const char *name, bool old)
{
    const uint32_t *table = linkage_table(object, DT_GNU_HASH);
    uint32_t hash = gnu_hash(name);
    if (table && !may_define(table, hash))
        return NULL;
    struct query query = {linkage_table(object, DT_SYMTAB), linkage_table(object, DT_STRTAB),
                          linkage_table(object, DT_VERSYM), name, old};
    if (!query.symbols || !query.strings)
        return NULL;
    if (table)
        return search_gnu_hash(&query, table, hash);
    // The older table is rare enough to serve only for its count of symbols.
    table = linkage_table(object, DT_HASH);
    for (uint32_t index = 1; table && index < table[1]; index++)
        if (matches(&query, index))
            return &query.symbols[index];
    return NULL;
}

void *linkage_address(const struct link_map *object, const char *name, bool old)
{
    const ElfW(Sym) *symbol = object ? linkage_symbol(object, name, old) : NULL;
    if (!symbol)
        return NULL;
    void *address = (void *)(object->l_addr + symbol->st_value);
    if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
        return ((void *(*)(unsigned long))address)(getauxval(AT_HWCAP));
    return address;
}

struct link_map *linkage_definer(struct link_map *object, const char *name)
{
    while (object && (object == linkage_self() || !linkage_symbol(object, name, false)))
        object = object->l_next;
    return object;
}

static struct link_map *first_after_self(void)
{
    return (linkage_stands_first ? linkage_first() : linkage_self())->l_next;
}

static bool follows_loader(const struct link_map *object)
{
    for (; object && object->l_prev; object = object->l_prev)
        if (object->l_addr == _r_debug.r_ldbase)
            return true;
    return false;
}

bool linkage_came_late(void)
{
    return follows_loader(linkage_self());
}

struct link_map *linkage_later_definer(const char *name)
{
    struct link_map *definer = linkage_definer(first_after_self(), name);
    // In a running process, what follows the loader may be a plug-in, which can be unloaded.
    return linkage_stands_first && follows_loader(definer) ? NULL : definer;
}

struct link_map *linkage_next_definer(const char *name)
{
    // Loaded by dlopen, this library comes after the C library.
    return linkage_later_definer(name) ?: linkage_definer(linkage_first(), name);
}

bool linkage_is_overridden(const char *name)
{
    for (struct link_map *object = linkage_first(), *end = first_after_self();
         object && object != end; object = object->l_next)
        if (object != linkage_self() && linkage_symbol(object, name, false))
            return true;
    return false;
}
