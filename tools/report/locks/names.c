#include "tools/report/locks/names.h"

#include <inttypes.h>
#include <string.h>

#include "runtime/shared/base/map.h"
#include "runtime/shared/base/memory.h"
#include "tools/report/stack.h"
#include "tools/report/waits/runtimes.h"
#include "tools/text/message.h"

struct namer {
    struct analysis *analysis;
    const struct locks *locks;
    struct lock_group_entry *entries;
    struct map first_with_trait;
};

static uint64_t hash_string(uint64_t hash, const char *string)
{
    return hash_bytes(hash, string, strlen(string));
}

static const struct lock_group *group_at(const struct namer *namer, size_t index)
{
    return namer->locks->groups.items[index];
}

static const char *caller_of(struct analysis *analysis, uint32_t stack)
{
    const struct symbol_frame *caller = symbols_caller(analysis->symbols, stack);
    return caller && !caller->file ? caller->label : stack_site(analysis, stack);
}

// An allocator's frames count as wrappers, so its own locks would pass for its caller's.
const char *lock_allocator_of(struct analysis *analysis, const struct lock_origin *origin)
{
    if (origin->kind != LOCK_FIRST_USE)
        return NULL;
    const struct symbol_stack *stack = stack_resolve(analysis, origin->first_use);
    const char *module = stack->frames.count ? stack->frames.items[0]->module : NULL;
    const char *slash = module ? strrchr(module, '/') : NULL;
    return slash && strstr(slash, "malloc.so") ? slash + 1 : NULL;
}

static char *name_variable(struct analysis *analysis, const struct lock_origin *origin,
                           bool with_offset)
{
    uint64_t within;
    const char *variable = symbols_variable(analysis->symbols, origin->id, origin->offset, &within);
    if (variable)
        return within && with_offset ? string_format("%s+%" PRIu64, variable, within)
                                     : string_format("%s", variable);
    const char *path = catalog_module(analysis->catalog, origin->id).path ?: "";
    return string_format("%s+0x%" PRIx64, basename(path), origin->offset);
}

static char *name_origin(struct analysis *analysis, const struct lock_origin *origin,
                         bool with_offset)
{
    const char *known = runtime_object_name(analysis, origin);
    if (known)
        return string_format("%s", known);
    if (origin->lock_kind == LOCK_KIND_OBJECT + WAIT_KIND_JOIN)
        return string_format("a thread joined in %s", caller_of(analysis, origin->first_use));
    if (origin->lock_kind >= LOCK_KIND_OBJECT + WAIT_KIND_SLEEP)
        return string_format("a call in %s", caller_of(analysis, origin->first_use));
    if (origin->kind == LOCK_GLOBAL)
        return name_variable(analysis, origin, with_offset);
    if (origin->kind == LOCK_NAMED)
        return string_format("%s", catalog_name(analysis->catalog, origin->id));
    const char *allocator = lock_allocator_of(analysis, origin);
    if (allocator)
        return string_format("inside %s", allocator);
    if (origin->kind == LOCK_FIRST_USE)
        return string_format("first used in %s", caller_of(analysis, origin->first_use));
    const char *site = caller_of(analysis, origin->id);
    return origin->offset && with_offset
               ? string_format("block+%" PRIu64 " from %s", origin->offset, site)
               : string_format("block from %s", site);
}

// Only the groups of one family can share a row. A module's nameless variables are one family.
static uint64_t family_of(struct analysis *analysis, const struct lock_origin *origin)
{
    uint64_t family = hash_word(map_pair_key(origin->kind, origin->lock_kind)), within;
    if (origin->kind == LOCK_IN_BLOCK)
        return hash_string(family, stack_site(analysis, origin->id));
    family = hash_combine(family, origin->id);
    if (origin->kind == LOCK_GLOBAL &&
        symbols_variable(analysis->symbols, origin->id, origin->offset, &within))
        return hash_combine(family, origin->offset - within);
    return family;
}

static size_t leader_of(struct lock_group_entry *entries, size_t index)
{
    while (entries[index].leader != index) {
        entries[index].leader = entries[entries[index].leader].leader;
        index = entries[index].leader;
    }
    return index;
}

// Merges the group with every other that has this trait.
static void merge_by(struct namer *namer, size_t index, uint64_t trait)
{
    uint64_t first = map_get(&namer->first_with_trait, trait);
    if (!first) {
        map_put(&namer->first_with_trait, trait, index + 1);
        return;
    }
    size_t leader = leader_of(namer->entries, first - 1), other = leader_of(namer->entries, index);
    uint64_t leaders_offset = group_at(namer, leader)->origin.offset;
    uint64_t others_offset = group_at(namer, other)->origin.offset;
    bool is_table = namer->entries[leader].is_table || namer->entries[other].is_table ||
                    leaders_offset != others_offset;
    size_t least = others_offset < leaders_offset ? other : leader;
    namer->entries[leader].leader = namer->entries[other].leader = least;
    namer->entries[least].is_table = is_table;
}

static void merge_by_use(struct namer *namer, size_t index)
{
    const struct lock_group *group = group_at(namer, index);
    struct lock_group_entry *entry = &namer->entries[index];
    uint64_t family = family_of(namer->analysis, &group->origin);
    entry->leader = index;
    entry->is_table = group->is_spread;
    entry->exact_name = name_origin(namer->analysis, &group->origin, !group->is_spread);
    merge_by(namer, index, hash_string(family, entry->exact_name));
    ARRAY_FOR_EACH (site, &group->sites)
        if ((*site)->stack)
            merge_by(namer, index, hash_combine(~family, (*site)->stack));
}

// Parts of one table may be used by different code, as the keys that are read and those written.
static void merge_tables(struct namer *namer, size_t index)
{
    const struct lock_origin *origin = &group_at(namer, index)->origin;
    if (namer->entries[index].leader != index || !namer->entries[index].is_table)
        return;
    char *name = name_origin(namer->analysis, origin, false);
    merge_by(namer, index, hash_string(family_of(namer->analysis, origin) + 1, name));
    free(name);
}

struct lock_group_entry *lock_names_create(struct analysis *analysis, const struct locks *locks)
{
    size_t count = locks->groups.count;
    struct lock_group_entry *entries = memory_zeroed(count + 1, sizeof *entries);
    struct namer namer = {.analysis = analysis, .locks = locks, .entries = entries};
    for (size_t index = 0; index < count; index++)
        merge_by_use(&namer, index);
    ARRAY_FOR_EACH (site, &locks->waits.sites)
        if ((*site)->stack && lock_group_is_of_objects((*site)->group))
            merge_by(&namer, (*site)->group->id,
                     hash_combine(~family_of(analysis, &(*site)->group->origin), (*site)->stack));
    for (size_t index = 0; index < count; index++)
        merge_tables(&namer, index);
    for (size_t index = 0; index < count; index++) {
        entries[index].leader = leader_of(entries, index);
        if (entries[index].leader == index)
            entries[index].name =
                name_origin(analysis, &group_at(&namer, index)->origin, !entries[index].is_table);
    }
    map_free(&namer.first_with_trait);
    return entries;
}

void lock_names_destroy(struct lock_group_entry *entries)
{
    for (struct lock_group_entry *entry = entries; entry->exact_name; entry++) {
        free(entry->exact_name);
        free(entry->name);
    }
    free(entries);
}
