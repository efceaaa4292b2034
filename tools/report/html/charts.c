#include "tools/report/html/charts.h"

#include <math.h>
#include <string.h>

#include "tools/model/keyed.h"
#include "tools/model/ordering.h"
#include "tools/model/zones/frames.h"
#include "tools/model/zones/groups.h"
#include "tools/report/html/tables.h"
#include "tools/report/stack.h"

enum { STACKED_CALLERS = 7, DURATION_BARS = 32, MAX_DISTRIBUTIONS = 1000 };

// The sites whose caller that matters is one line. A program may have thousands of sites, none
// of which is large enough to be seen.
struct live_caller {
    const char *name;
    uint64_t values[TIMELINE_SAMPLES], most_bytes;
};

static int compare_callers(const void *left, const void *right)
{
    const struct live_caller *a = left, *b = right;
    return COMPARE(b->most_bytes, a->most_bytes) ?: strcmp(a->name, b->name);
}

static void add_site(struct live_caller *caller, const struct heap_site *site,
                     const struct timeline *timeline)
{
    uint64_t values[TIMELINE_SAMPLES];
    series_sample(&site->live, timeline, values);
    for (size_t index = 0; index < timeline->count; index++) {
        caller->values[index] += values[index];
        caller->most_bytes = GREATER(caller->most_bytes, caller->values[index]);
    }
}

static void write_series(struct page *page, const char *key, const struct heap_summary *heap,
                         const struct series *series)
{
    uint64_t values[TIMELINE_SAMPLES];
    series_sample(series, &heap->timeline, values);
    page_numbers(page, key, values, heap->timeline.count);
}

static void write_live_bytes(struct page *page, struct analysis *analysis,
                             const struct heap_summary *heap)
{
    struct json *json = &page->json;
    KEYED(struct live_caller) callers = {0};
    ARRAY_FOR_EACH (site, &heap->sites) {
        if (site->pool || !(site->live.initial || site->live.count))
            continue;
        const char *name = stack_site(analysis, site->stack);
        struct live_caller *caller = KEYED_GET(&callers, hash_bytes(0, name, strlen(name)));
        caller->name = name;
        add_site(caller, site, &heap->timeline);
    }
    ARRAY_SORT(&callers, compare_callers);
    json_begin_object(json, "live");
    json_number(json, "start", heap->timeline.start);
    json_number(json, "step", heap->timeline.step);
    write_series(page, "total", heap, &heap->pools.items[0].live);
    json_begin_array(json, "callers");
    for (size_t index = 0; index < LESSER(callers.count, (size_t)STACKED_CALLERS); index++) {
        if (!callers.items[index].most_bytes)
            break;
        json_begin_object(json, NULL);
        json_number(json, "name", page_string(page, callers.items[index].name));
        page_numbers(page, "values", callers.items[index].values, heap->timeline.count);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
    KEYED_FREE(&callers);
}

// The start of the distribution's bucket that holds the value, where counts are exact.
static uint64_t round_to_bucket(uint64_t value)
{
    unsigned top_bit = 63 - (unsigned)__builtin_clzll(value | 1U << DISTRIBUTION_STEP_BITS);
    unsigned shift = top_bit - DISTRIBUTION_STEP_BITS;
    return value >> shift << shift;
}

// Bars of equal width on a logarithmic scale, as [least, limit, count].
static void write_durations(struct page *page, const char *name, const struct distribution *times)
{
    json_begin_object(&page->json, NULL);
    json_string(&page->json, "name", name);
    json_begin_array(&page->json, "bars");
    uint64_t least = round_to_bucket(times->least), below = 0;
    double ratio = pow(((double)times->most + 1) / (double)GREATER(least, 1), 1.0 / DURATION_BARS);
    ratio = GREATER(ratio, 1 + 2.0 / (1 << DISTRIBUTION_STEP_BITS));
    while (below < times->count && least < UINT64_MAX) {
        double next = (double)least * ratio + 1;
        uint64_t limit = next < 0x1p63 ? round_to_bucket((uint64_t)next) : UINT64_MAX;
        uint64_t now_below = distribution_count_below(times, limit);
        PAGE_NUMBERS(page, NULL, least, limit, now_below - below);
        least = limit;
        below = now_below;
    }
    json_end_array(&page->json);
    json_end_object(&page->json);
}

static int compare_zones(const void *left, const void *right)
{
    const struct zone_group *a = left, *b = right;
    return COMPARE(b->totals.total_ns, a->totals.total_ns);
}

static void write_zones(struct page *page, const struct analysis *analysis)
{
    zone_group_list groups =
        zone_groups_collect(model_part(analysis->model, PART_ZONES), ZONES_BY_NAME);
    ARRAY_SORT(&groups, compare_zones);
    json_begin_array(&page->json, "zones");
    for (size_t index = 0; index < LESSER(groups.count, page_limit(page, MAX_DISTRIBUTIONS));
         index++)
        write_durations(page, zones_name_text(analysis->catalog, groups.items[index].name),
                        &groups.items[index].durations);
    json_end_array(&page->json);
    zone_groups_free(&groups);
}

static void write_frames(struct page *page, const struct analysis *analysis)
{
    const frame_set_list *sets = frames_sets(model_part(analysis->model, PART_FRAMES));
    json_begin_array(&page->json, "frames");
    for (size_t index = 0; index < LESSER(sets->count, page_limit(page, MAX_DISTRIBUTIONS));
         index++)
        write_durations(page, frames_set_name(analysis->catalog, sets->items[index].name),
                        &sets->items[index].durations);
    json_end_array(&page->json);
}

void page_charts_write(struct page *page, struct analysis *analysis,
                       const struct heap_summary *heap)
{
    json_begin_object(&page->json, "charts");
    write_live_bytes(page, analysis, heap);
    page_numbers(page, "sizes", heap->pools.items[0].sizes, HEAP_BUCKETS);
    page_numbers(page, "lifetimes", heap->pools.items[0].lifetimes, HEAP_BUCKETS);
    write_zones(page, analysis);
    write_frames(page, analysis);
    json_end_object(&page->json);
}
