#include "tools/report/heap/tiers.h"

#include "runtime/shared/base/hash.h"
#include "tools/report/stack.h"

enum { LEAST_JOINED_BYTES = 256 << 10 };

struct group {
    struct heap_site sum;
    uint64_t most_leaked; // Of one site, whose stack stands for all.
    size_t sites;
};

static bool has_generated_code(const struct catalog *catalog, uint32_t stack)
{
    for (struct catalog_stack node = catalog_stack(catalog, stack); node.frame;
         node = catalog_stack(catalog, node.outer))
        if (catalog_frame(catalog, node.frame).kind == FRAME_GENERATED)
            return true;
    return false;
}

static void join(struct group *group, const struct heap_site *site, const struct timeline *timeline)
{
    struct heap_site *sum = &group->sum;
    if (site->figures.leaked_bytes > group->most_leaked) {
        group->most_leaked = site->figures.leaked_bytes;
        sum->stack = site->stack;
    }
    group->sites++;
    sum->pool = site->pool;
    sum->largest_size = GREATER(sum->largest_size, site->largest_size);
    sum->oldest_age_ns = GREATER(sum->oldest_age_ns, site->oldest_age_ns);
    heap_figures_add(&sum->figures, &site->figures);
    series_add(&sum->live, &site->live, timeline);
}

// In time up to its last rise, so that a runtime's slow exit hides nothing.
static struct growth measure(const struct analysis *analysis, const struct group *group,
                             const struct timeline *timeline)
{
    uint64_t live[TIMELINE_SAMPLES], activity[TIMELINE_SAMPLES] = {0};
    series_sample(&group->sum.live, timeline, live);
    uint32_t highest = 0;
    for (uint32_t index = 0; index < timeline->count; index++)
        highest = live[index] > live[highest] ? index : highest;
    for (uint32_t index = 0; index < timeline->count; index++)
        activity[index] = LESSER(index, highest);
    return growth_measure(timeline, &group->sum.live, activity, analysis->model->now);
}

struct heap_summary heap_with_tiers_joined(struct analysis *analysis,
                                           const struct heap_summary *heap)
{
    ARRAY(struct group) groups = {0};
    struct map by_caller = {0}, by_site = {0}; // Both lead to a group's number, from 1.
    ARRAY_FOR_EACH (site, &heap->sites) {
        if (!site->figures.leaked_bytes || !has_generated_code(analysis->catalog, site->stack))
            continue;
        struct text name = text_of(stack_site(analysis, site->stack));
        uint64_t key = hash_bytes(site->pool, name.bytes, name.length);
        uint64_t number = map_get(&by_caller, key) ?: groups.count + 1;
        map_put(&by_caller, key, number);
        map_put(&by_site, (uintptr_t)site, number);
        ARRAY_EXTEND(&groups, number);
        join(&groups.items[number - 1], site, &heap->timeline);
    }
    struct heap_summary joined = *heap;
    joined.sites = (__typeof__(joined.sites)){0};
    ARRAY_FOR_EACH (group, &groups) {
        if (group->sites > 1 && group->sum.figures.leaked_bytes >= LEAST_JOINED_BYTES)
            group->sum.growth = measure(analysis, group, &heap->timeline);
        series_free(&group->sum.live);
        group->sum.live = (struct series){0};
        if (group->sum.growth.is_steady)
            *ARRAY_ADD(&joined.sites) = group->sum;
    }
    ARRAY_FOR_EACH (site, &heap->sites) {
        uint64_t number = map_get(&by_site, (uintptr_t)site);
        if (site->growth.is_steady && !(number && groups.items[number - 1].sum.growth.is_steady))
            *ARRAY_ADD(&joined.sites) = *site;
    }
    ARRAY_FREE(&groups);
    map_free(&by_caller);
    map_free(&by_site);
    return joined;
}
