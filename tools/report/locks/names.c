#include "tools/report/locks/names.h"

#include <inttypes.h>
#include <string.h>

#include "runtime/base/map.h"
#include "runtime/base/memory.h"
#include "tools/report/stack.h"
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

static char *name_variable(struct analysis *analysis, const struct lock_origin *origin,
                           uint64_t *family)
{
    uint64_t within;
    const char *variable = symbols_variable(analysis->symbols, origin->id, origin->offset, &within);
    *family = hash_combine(hash_word(origin->id), variable ? origin->offset - within : UINT64_MAX);
    if (variable)
        return within ? string_format("%s+%" PRIu64, variable, within)
                      : string_format("%s", variable);
    const char *path = catalog_module(analysis->catalog, origin->id).path ?: "";
    const char *slash = strrchr(path, '/');
    return string_format("%s+0x%" PRIx64, slash ? slash + 1 : path, origin->offset);
}

// Only groups of one `family` can share a row.
static char *name_group(struct analysis *analysis, const struct lock_origin *origin,
                        uint64_t *family)
{
    *family = 0;
    if (origin->kind == LOCK_GLOBAL)
        return name_variable(analysis, origin, family);
    if (origin->kind == LOCK_NAMED) {
        *family = origin->id;
        return string_format("%s", catalog_name(analysis->catalog, origin->id));
    }
    if (origin->kind == LOCK_FIRST_USE)
        return string_format("first used in %s", stack_site(analysis, origin->first_use));
    const char *site = stack_site(analysis, origin->id);
    *family = hash_string(0, site);
    return origin->offset ? string_format("block+%" PRIu64 " from %s", origin->offset, site)
                          : string_format("block from %s", site);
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
    size_t older = leader_of(namer->entries, first - 1), newer = leader_of(namer->entries, index);
    struct lock_group *const *groups = namer->locks->groups.items;
    if (groups[newer]->origin.offset < groups[older]->origin.offset)
        namer->entries[older].leader = newer;
    else
        namer->entries[newer].leader = older;
}

static void merge_group(struct namer *namer, const struct lock_group *group, uint64_t family)
{
    const struct lock_origin *origin = &group->origin;
    family = hash_combine(hash_word(map_pair_key(origin->kind, origin->lock_kind)), family);
    merge_by(namer, group->id, hash_string(family, namer->entries[group->id].exact_name));
    ARRAY_FOR_EACH (site, &group->sites)
        if ((*site)->stack)
            merge_by(namer, group->id, hash_combine(~family, (*site)->stack));
}

struct lock_group_entry *lock_names_create(struct analysis *analysis, const struct locks *locks)
{
    size_t count = locks->groups.count;
    struct lock_group_entry *entries = memory_zeroed(count + 1, sizeof *entries);
    struct namer namer = {.analysis = analysis, .locks = locks, .entries = entries};
    for (size_t index = 0; index < count; index++) {
        const struct lock_group *group = locks->groups.items[index];
        uint64_t family;
        entries[index].leader = index;
        entries[index].exact_name = name_group(analysis, &group->origin, &family);
        merge_group(&namer, group, family);
    }
    for (size_t index = 0; index < count; index++)
        entries[index].leader = leader_of(entries, index);
    map_free(&namer.first_with_trait);
    return entries;
}

void lock_names_destroy(struct lock_group_entry *entries)
{
    for (struct lock_group_entry *entry = entries; entry->exact_name; entry++)
        free(entry->exact_name);
    free(entries);
}
