// The totals of all waits, by site and by waker.
#include "runtime/shared/base/memory.h"
#include "tools/model/locks/state.h"

const char *wait_kind_name(enum wait_kind kind)
{
    static const char *const names[WAIT_KIND_COUNT] = {"condition", "semaphore", "futex", "barrier",
                                                       "join",      "spinlock",  "mutex", "rwlock",
                                                       "sleep",     "io",        "poll"};
    return names[kind];
}

struct wait_site *wait_site_of(struct lock_state *state, struct lock_group *group, uint32_t stack,
                               enum wait_kind kind)
{
    uint64_t key = map_pair_key(group->id, stack);
    struct wait_site *site = map_get_pointer(&state->wait_sites, key);
    if (site)
        return site;
    site = memory_zeroed(1, sizeof *site);
    *site =
        (struct wait_site){group, (uint32_t)state->public.waits.sites.count, stack, .kind = kind};
    *ARRAY_ADD(&state->public.waits.sites) = site;
    map_put_pointer(&state->wait_sites, key, site);
    return site;
}

struct wait_waker *wait_waker_at(struct lock_state *state, const struct wait_waker *key)
{
    uint64_t hash = hash_word(map_pair_key(key->site->id, key->stack));
    if (key->via)
        hash = hash_combine(hash, map_pair_key(key->via->id, key->root));
    struct wait_waker *waker = KEYED_GET(&state->public.waits.wakers, hash);
    if (!waker->site)
        *waker = *key;
    return waker;
}

// Whether the waker had itself waited through most of this time.
static bool covers(const struct past_wait *past, uint64_t from, uint64_t to)
{
    uint64_t start = GREATER(past->start, from), end = LESSER(past->end, to);
    return past->site && end > start && end - start > (to - from) / 2;
}

struct wait_waker *wait_waker_of(struct lock_state *state, struct wait_site *site,
                                 const struct wake *wake, uint64_t from, uint64_t to)
{
    struct wait_waker key = {.site = site, .stack = wake->stack};
    if (covers(&wake->past, from, to)) {
        key.via = wake->past.site;
        key.root = wake->past.root;
    }
    return wait_waker_at(state, &key);
}

// A brief wait just after a long one, as for a condition's mutex, must not hide that one.
static void remember(struct past_wait *past, const struct past_wait *wait)
{
    uint64_t length = past->end - past->start;
    if (!past->site || wait->end - wait->start > length ||
        wait->end - LESSER(past->end, wait->end) > length / 8)
        *past = *wait;
}

void wait_enter(struct lock_state *state, struct lock_thread *self, struct wait_site *site,
                const struct lock_span *span, enum wait_ending ending, const struct wake *wake)
{
    uint64_t length = span->end - span->start;
    bool has_waker = ending == WAIT_WAS_WOKEN && (wake->stack || wake->tid);
    uint32_t root = covers(&wake->past, span->start, span->end) ? wake->past.root : 0;
    remember(&self->history.past, &(struct past_wait){site, span->start, span->end,
                                                      has_waker ? root ?: wake->stack : 0});
    if (!span->counted)
        return;
    struct wait_counts *counts = &site->counts;
    counts->count++;
    counts->wait_ns += length;
    counts->longest_ns = GREATER(counts->longest_ns, length);
    if (ending == WAIT_TIMED_OUT) {
        counts->timeouts++;
        counts->timeout_ns += length;
    } else if (ending == WAIT_NEVER_ENDED) {
        counts->unfinished++;
        counts->unfinished_ns += length;
    } else if (has_waker) {
        struct wait_waker *waker = wait_waker_of(state, site, wake, span->start, span->end);
        waker->credit.count++;
        waker->credit.wait_ns += length;
    }
}

// One round of returns proves nothing, since idle workers pass on the word to quit in that way.
bool wait_site_takes_turns(const struct wait_site *site)
{
    const struct wait_counts *counts = &site->counts;
    if (site->kind == WAIT_KIND_SEMAPHORE)
        return counts->held_again &&
               2 * counts->held_ns + counts->handoff_ns + counts->unfinished_ns > counts->wait_ns;
    return counts->rounds >= 2 && (counts->repeats || counts->passes) &&
           2 * counts->returns + counts->retries + counts->timeouts + counts->unfinished >=
               counts->count &&
           16 * counts->returns >= counts->count;
}

void wait_ledger_free(struct lock_state *state)
{
    ARRAY_FOR_EACH (site, &state->public.waits.sites) {
        distribution_free(&(*site)->lengths);
        free(*site);
    }
    ARRAY_FREE(&state->public.waits.sites);
    KEYED_FREE(&state->public.waits.wakers);
    map_free(&state->wait_sites);
}
