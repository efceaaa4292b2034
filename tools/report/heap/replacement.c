#include "tools/report/heap/replacement.h"

#include "runtime/shared/base/hash.h"
#include "tools/model/ordering.h"
#include "tools/report/stack.h"

enum { CHECKED_STEPS = 4 };

static const double LEAST_COVER = 0.7;  // Of a rise, by the losses of others.
static const double LEAST_SHARE = 0.05; // Of those losses. A smaller rise is unrelated to them.

struct change {
    struct heap_site *site;
    uint64_t group;
    double bytes; // Negative for a loss.
};

struct changes {
    ARRAY(struct change) list;
};

static const struct heap_site *fastest_growing(const struct heap_summary *summary)
{
    const struct heap_site *fastest = NULL;
    ARRAY_FOR_EACH (site, &summary->sites)
        if (site->growth.shape != GROWTH_IN_WORKERS &&
            site->growth.bytes_per_s > (fastest ? fastest->growth.bytes_per_s : 0))
            fastest = site;
    return fastest;
}

// The rise of a site that grows, or the loss of one that falls in every step; else 0.
static double change_of(const struct heap_site *site, const struct timeline *timeline,
                        uint64_t from, uint64_t to)
{
    uint64_t live[TIMELINE_SAMPLES];
    if (site->growth.shape == GROWTH_IN_WORKERS)
        return 0;
    series_sample(&site->live, timeline, live);
    double first = (double)live[timeline_index(timeline, from)], last = first;
    for (unsigned step = 1; step <= CHECKED_STEPS; step++) {
        uint64_t time = from + (to - from) / CHECKED_STEPS * step;
        double next = (double)live[timeline_index(timeline, time)];
        if (site->growth.bytes_per_s <= 0 && next >= last)
            return 0;
        last = next;
    }
    return site->growth.bytes_per_s > 0 ? GREATER(last - first, 0) : last - first;
}

// Within a group, the largest rise comes first and the losses last.
static int compare_changes(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    return COMPARE(a->group, b->group) ?: COMPARE(b->bytes, a->bytes);
}

static void set_off(struct change *first, struct change *end, bool same_caller)
{
    double lost = 0;
    for (struct change *each = first; each < end; each++)
        lost -= LESSER(each->bytes, 0);
    double left = lost;
    for (struct change *each = first; each < end && each->bytes > 0; each++) {
        if (left < each->bytes * LEAST_COVER || each->bytes < lost * LEAST_SHARE)
            continue;
        left -= each->bytes;
        each->bytes = 0;
        each->site->growth.is_steady = false;
        if (same_caller)
            each->site->growth.bytes_per_s = 0;
    }
    for (struct change *each = first; each < end; each++)
        if (each->bytes < 0)
            each->bytes *= GREATER(left, 0) / lost;
}

static void set_off_by_group(struct changes *changes, bool same_caller)
{
    struct change *items = changes->list.items;
    ARRAY_SORT(&changes->list, compare_changes);
    for (size_t first = 0, end = 0; first < changes->list.count; first = end) {
        while (end < changes->list.count && items[end].group == items[first].group)
            end++;
        set_off(items + first, items + end, same_caller);
    }
}

void replacement_discount(struct analysis *analysis, struct heap_summary *summary)
{
    const struct heap_site *fastest = fastest_growing(summary);
    if (!fastest)
        return;
    uint64_t to = fastest->growth.end_time, from = to - fastest->growth.span_ns / 2;
    struct changes changes = {0};
    ARRAY_FOR_EACH (site, &summary->sites) {
        double bytes = change_of(site, &summary->timeline, from, to);
        if (bytes == 0)
            continue;
        struct text caller = text_of(stack_site(analysis, site->stack));
        *ARRAY_ADD(&changes.list) =
            (struct change){site, hash_bytes(site->pool, caller.bytes, caller.length), bytes};
    }
    set_off_by_group(&changes, true);
    ARRAY_FOR_EACH (change, &changes.list)
        change->group = change->site->pool;
    set_off_by_group(&changes, false);
    ARRAY_FREE(&changes.list);
}
