// Lets the semaphores, futexes and spinlocks that serve as locks count among the locks. Only their
// waits and wakes are known, as for any lock in light mode.
#include "runtime/shared/base/memory.h"
#include "tools/model/locks/state.h"

static void take_back(struct lock_state *state)
{
    ARRAY_FOR_EACH (entry, &state->public.groups) {
        struct lock_group *group = *entry;
        if (!lock_group_is_of_objects(group))
            continue;
        group->handoff_ns = 0;
        distribution_free(&group->waits);
        group->waits = (struct distribution){0};
        ARRAY_FOR_EACH (site, &group->sites)
            (*site)->counts = (struct lock_counts){0};
    }
    ARRAY_FOR_EACH (stall, &state->public.stalls)
        if (lock_group_is_of_objects(stall->holder->group))
            stall->count = stall->stalled_ns = stall->blocked_ns = 0;
}

static void add_waiter(struct lock_state *state, const struct wait_site *site)
{
    const struct wait_counts *counts = &site->counts;
    lock_counts_add(&lock_site_of(state, site->group, site->stack)->counts,
                    &(struct lock_counts){.contended = counts->count,
                                          .wait_ns = counts->wait_ns,
                                          .longest_wait_ns = counts->longest_ns,
                                          .timeouts = counts->timeouts,
                                          .unfinished = counts->unfinished,
                                          .unfinished_ns = counts->unfinished_ns});
    distribution_merge(&site->group->waits, &site->lengths);
}

static void add_holder(struct lock_state *state, const struct wait_waker *waker,
                       uint64_t blocked_ns, bool waited_for_lock)
{
    const struct wait_credit *credit = &waker->credit;
    struct lock_site *holder = lock_site_of(state, waker->site->group, waker->stack);
    lock_counts_add(&holder->counts,
                    &(struct lock_counts){.blocked_ns = blocked_ns,
                                          .blocking_holds = credit->holds,
                                          .blocking_hold_ns = credit->hold_ns,
                                          .longest_blocking_ns = credit->longest_hold_ns,
                                          .last_blocking_time = credit->last_long_hold_time});
    if (!waited_for_lock)
        return;
    struct lock_site *inner = lock_site_of(state, waker->via->group, waker->via->stack);
    struct lock_stall *stall =
        lock_stall_of(state, holder, inner, lock_site_of(state, inner->group, waker->root));
    stall->count += credit->holds;
    stall->stalled_ns += credit->hold_ns;
    stall->blocked_ns += blocked_ns;
}

struct choice {
    bool is_lock;
    uint64_t unexplained_ns;
};

static bool holder_waited_for_lock(const struct wait_waker *waker, const struct choice *choices)
{
    const struct wait_site *via = waker->via;
    return via && via->group != waker->site->group && via->stack != waker->site->stack &&
           (choices[via->id].is_lock || !lock_group_is_of_objects(via->group));
}

void waits_count_as_locks(struct locks *locks,
                          bool (*is_lock)(void *context, const struct wait_site *site),
                          void *context)
{
    struct lock_state *state = (struct lock_state *)locks;
    struct choice *choices = memory_zeroed(locks->waits.sites.count + 1, sizeof *choices);
    take_back(state);
    ARRAY_FOR_EACH (entry, &locks->waits.sites) {
        const struct wait_site *site = *entry;
        if (!lock_group_is_of_objects(site->group) || !is_lock(context, site))
            continue;
        uint64_t handoff = LESSER(site->counts.handoff_ns, site->counts.wait_ns);
        choices[site->id] = (struct choice){true, site->counts.wait_ns - handoff};
        site->group->handoff_ns += handoff;
        add_waiter(state, site);
    }
    ARRAY_FOR_EACH (waker, &locks->waits.wakers) {
        uint64_t *left = &choices[waker->site->id].unexplained_ns;
        uint64_t blocked = LESSER(waker->credit.blocked_ns, *left);
        *left -= blocked;
        if (blocked)
            add_holder(state, waker, blocked, holder_waited_for_lock(waker, choices));
    }
    ARRAY_FOR_EACH (site, &locks->waits.sites)
        if (choices[(*site)->id].unexplained_ns)
            lock_site_of(state, (*site)->group, 0)->counts.blocked_ns +=
                choices[(*site)->id].unexplained_ns;
    free(choices);
}
