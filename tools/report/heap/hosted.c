#include "tools/report/heap/hosted.h"

#include <string.h>

#include "runtime/shared/base/hash.h"
#include "tools/report/stack.h"

enum { LEAST_JOINED_BYTES = 256 << 10 };

struct group {
    struct heap_site sum;
    uint64_t most_held; // Of one site, whose stack stands for all.
    size_t sites;
    const struct group *heir; // Has all that this one had; else NULL.
};
typedef ARRAY(struct group) group_list;

// FRAME_NATIVE where all frames are.
static enum frame_kind hosted_kind(const struct catalog *catalog, uint32_t stack)
{
    for (struct catalog_stack node = catalog_stack(catalog, stack); node.frame;
         node = catalog_stack(catalog, node.outer))
        if (catalog_frame(catalog, node.frame).kind > FRAME_NATIVE)
            return catalog_frame(catalog, node.frame).kind;
    return FRAME_NATIVE;
}

// The last time that hosted code took more memory; 0 if it never did.
static uint64_t find_hosted_end(const struct catalog *catalog, const struct heap_summary *heap)
{
    uint64_t end = 0;
    ARRAY_FOR_EACH (site, &heap->sites) {
        uint64_t before = site->live.initial, last_rise = 0;
        for (struct series_reader each = series_read(&site->live); series_next(&each);
             before = each.point.value)
            last_rise = each.point.value > before ? each.point.time : last_rise;
        if (last_rise > end && hosted_kind(catalog, site->stack) != FRAME_NATIVE)
            end = last_rise;
    }
    return end;
}

static struct heap_site with_outlived_bytes(const struct heap_site *site,
                                            const struct timeline *timeline, uint64_t end)
{
    uint64_t live[TIMELINE_SAMPLES];
    series_sample(&site->live, timeline, live);
    struct heap_site copy = *site;
    copy.outlived_bytes = GREATER(live[timeline_index(timeline, end)], site->figures.leaked_bytes);
    return copy;
}

static void join(struct group *group, const struct heap_site *site, const struct timeline *timeline)
{
    struct heap_site *sum = &group->sum;
    if (site->outlived_bytes > group->most_held) {
        group->most_held = site->outlived_bytes;
        sum->stack = site->stack;
    }
    sum->outlived_bytes += site->outlived_bytes;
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

// Whether the caller held little while the callee grew, and then went on at about the same rate.
static bool takes_over(const struct heap_site *caller, const struct heap_site *callee,
                       const struct timeline *timeline, uint32_t end)
{
    uint64_t outer[TIMELINE_SAMPLES], inner[TIMELINE_SAMPLES], grown = callee->outlived_bytes;
    series_sample(&caller->live, timeline, outer);
    series_sample(&callee->live, timeline, inner);
    uint32_t start = 0, stop = end;
    while (stop > 0 && inner[stop - 1] >= grown - grown / 10)
        stop--;
    while (start < stop && inner[start] <= grown / 10)
        start++;
    uint64_t held_meanwhile = UINT64_MAX; // The least, since garbage comes and goes.
    for (uint32_t index = (start + stop) / 2; index <= stop; index++)
        held_meanwhile = LESSER(held_meanwhile, outer[index]);
    return start < stop && stop < end && held_meanwhile < grown / 4 &&
           (double)caller->outlived_bytes / (end - stop) >= 0.6 * (double)grown / (stop - start);
}

static uint64_t key_of(uint32_t pool, const char *site)
{
    return hash_bytes(pool, site, strlen(site));
}

static void join_inlined(struct analysis *analysis, group_list *groups, const struct map *by_caller,
                         const struct timeline *timeline, uint64_t end)
{
    ARRAY_FOR_EACH (group, groups) {
        const struct heap_site *callee = &group->sum;
        const char *outer = callee->outlived_bytes >= LEAST_JOINED_BYTES
                                ? stack_outer_site(analysis, callee->stack)
                                : NULL;
        uint64_t number = outer ? map_get(by_caller, key_of(callee->pool, outer)) : 0;
        struct group *caller = number ? &groups->items[number - 1] : group;
        if (caller == group || caller->heir || caller->sum.forerunner ||
            !takes_over(&caller->sum, callee, timeline, timeline_index(timeline, end)))
            continue;
        // The caller's own garbage can drown the growth that the callee shows by itself.
        struct group both = {0};
        join(&both, &caller->sum, timeline);
        join(&both, callee, timeline);
        if (!measure(analysis, &both, timeline).is_steady) {
            series_free(&both.sum.live);
            continue;
        }
        both.sum.stack = caller->sum.stack;
        both.sum.forerunner = callee->forerunner ?: callee->stack;
        series_free(&caller->sum.live);
        *caller = both;
        group->heir = caller;
    }
}

static bool is_told(const struct group *group)
{
    while (group->heir)
        group = group->heir;
    return group->sum.growth.is_steady;
}

struct heap_summary heap_growing_sites(struct analysis *analysis, const struct heap_summary *heap)
{
    group_list groups = {0};
    struct map by_caller = {0}, by_site = {0}; // Both lead to a group's number, from 1.
    uint64_t end = find_hosted_end(analysis->catalog, heap);
    ARRAY_FOR_EACH (site, &heap->sites) {
        if (!end || !site->live.count || site->suppression != HEAP_CHARGED ||
            hosted_kind(analysis->catalog, site->stack) != FRAME_GENERATED)
            continue;
        struct heap_site member = with_outlived_bytes(site, &heap->timeline, end);
        if (!member.outlived_bytes)
            continue;
        uint64_t key = key_of(site->pool, stack_site(analysis, site->stack));
        uint64_t number = map_get(&by_caller, key) ?: groups.count + 1;
        map_put(&by_caller, key, number);
        map_put(&by_site, (uintptr_t)site, number);
        ARRAY_EXTEND(&groups, number);
        join(&groups.items[number - 1], &member, &heap->timeline);
    }
    join_inlined(analysis, &groups, &by_caller, &heap->timeline, end);
    struct heap_summary joined = *heap;
    joined.sites = (__typeof__(joined.sites)){0};
    ARRAY_FOR_EACH (group, &groups) {
        if (!group->heir && group->sites > 1 && group->sum.outlived_bytes >= LEAST_JOINED_BYTES)
            group->sum.growth = measure(analysis, group, &heap->timeline);
        series_free(&group->sum.live);
        group->sum.live = (struct series){0};
        if (group->sum.growth.is_steady)
            *ARRAY_ADD(&joined.sites) = group->sum;
    }
    ARRAY_FOR_EACH (site, &heap->sites) {
        uint64_t number = map_get(&by_site, (uintptr_t)site);
        if (!site->growth.is_steady || (number && is_told(&groups.items[number - 1])))
            continue;
        *ARRAY_ADD(&joined.sites) = hosted_kind(analysis->catalog, site->stack) == FRAME_NATIVE
                                        ? *site
                                        : with_outlived_bytes(site, &heap->timeline, end);
    }
    ARRAY_FREE(&groups);
    map_free(&by_caller);
    map_free(&by_site);
    return joined;
}
