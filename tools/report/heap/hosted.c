#include "tools/report/heap/hosted.h"

#include "runtime/shared/base/hash.h"
#include "tools/report/stack.h"

enum { LEAST_JOINED_BYTES = 256 << 10 };

struct group {
    struct heap_site sum;
    uint64_t most_held; // Of one site, whose stack stands for all.
    size_t sites;
};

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

struct heap_summary heap_growing_sites(struct analysis *analysis, const struct heap_summary *heap)
{
    ARRAY(struct group) groups = {0};
    struct map by_caller = {0}, by_site = {0}; // Both lead to a group's number, from 1.
    uint64_t end = find_hosted_end(analysis->catalog, heap);
    ARRAY_FOR_EACH (site, &heap->sites) {
        if (!end || !site->live.count || site->suppression != HEAP_CHARGED ||
            hosted_kind(analysis->catalog, site->stack) != FRAME_GENERATED)
            continue;
        struct heap_site member = with_outlived_bytes(site, &heap->timeline, end);
        if (!member.outlived_bytes)
            continue;
        struct text name = text_of(stack_site(analysis, site->stack));
        uint64_t key = hash_bytes(site->pool, name.bytes, name.length);
        uint64_t number = map_get(&by_caller, key) ?: groups.count + 1;
        map_put(&by_caller, key, number);
        map_put(&by_site, (uintptr_t)site, number);
        ARRAY_EXTEND(&groups, number);
        join(&groups.items[number - 1], &member, &heap->timeline);
    }
    struct heap_summary joined = *heap;
    joined.sites = (__typeof__(joined.sites)){0};
    ARRAY_FOR_EACH (group, &groups) {
        if (group->sites > 1 && group->sum.outlived_bytes >= LEAST_JOINED_BYTES)
            group->sum.growth = measure(analysis, group, &heap->timeline);
        series_free(&group->sum.live);
        group->sum.live = (struct series){0};
        if (group->sum.growth.is_steady)
            *ARRAY_ADD(&joined.sites) = group->sum;
    }
    ARRAY_FOR_EACH (site, &heap->sites) {
        uint64_t number = map_get(&by_site, (uintptr_t)site);
        if (!site->growth.is_steady || (number && groups.items[number - 1].sum.growth.is_steady))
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
