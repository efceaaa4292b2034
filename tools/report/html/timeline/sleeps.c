#include "tools/report/html/timeline/sleeps.h"

#include "runtime/shared/base/compiler.h"

enum { ROOMY_SITES = 64, ROOMY_SPANS = 2000, OTHER_SPANS = 100, MOST_COVERAGES = 8192 };

struct site_sleeps *sleeps_of_site(struct sleeps *sleeps, const struct wait_site *site)
{
    ARRAY_EXTEND(&sleeps->sites, site->id + 1);
    struct site_sleeps *own = &sleeps->sites.items[site->id];
    if (!own->longest.limit)
        own->longest.limit = sleeps->used_sites++ < ROOMY_SITES ? ROOMY_SPANS : OTHER_SPANS;
    return own;
}

void sleeps_cover(struct sleeps *sleeps, uint32_t lane, uint32_t stack, uint64_t start,
                  uint64_t end, uint64_t amount)
{
    uint64_t key = map_pair_key(lane, stack);
    if (!amount || (sleeps->stacks.count >= MOST_COVERAGES && !KEYED_FIND(&sleeps->stacks, key)))
        return;
    struct stack_sleeps *own = KEYED_GET(&sleeps->stacks, key);
    own->lane = lane;
    own->stack = stack;
    coverage_spread(&own->coverage, start, end, amount);
}

void sleeps_sort_out(const struct sleeps *sleeps, const struct lock_rows *locks,
                     struct longest *stalls, struct longest *idle)
{
    for (size_t id = 0; id < sleeps->sites.count; id++) {
        const struct longest *own = &sleeps->sites.items[id].longest;
        struct longest *list = locks->signs[id] == SIGN_NONE ? idle : stalls;
        list->seen += own->seen - own->spans.count;
        ARRAY_FOR_EACH (span, &own->spans)
            if (longest_wants(list, span->importance))
                *longest_add(list, span->importance) = *span;
    }
}

void sleeps_forget_idle(struct sleeps *sleeps, const struct lock_rows *locks)
{
    struct map stalled = {0};
    ARRAY_FOR_EACH (site, &locks->locks->waits.sites) {
        // The lanes have the waits for real locks already.
        bool is_lock = (*site)->kind == WAIT_KIND_MUTEX || (*site)->kind == WAIT_KIND_RWLOCK;
        if (locks->signs[(*site)->id] != SIGN_NONE && (!is_lock || (*site)->counts.sampled_ns))
            map_put(&stalled, (*site)->stack, 1);
    }
    ARRAY_FOR_EACH (own, &sleeps->stacks)
        if (!map_get(&stalled, own->stack))
            coverage_free(&own->coverage);
    map_free(&stalled);
}

void sleeps_free(struct sleeps *sleeps)
{
    ARRAY_FOR_EACH (site, &sleeps->sites)
        ARRAY_FREE(&site->longest.spans);
    ARRAY_FOR_EACH (own, &sleeps->stacks)
        coverage_free(&own->coverage);
    ARRAY_FREE(&sleeps->sites);
    KEYED_FREE(&sleeps->stacks);
}
