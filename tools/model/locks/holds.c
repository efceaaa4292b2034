// Acquisitions and releases. The uncontended path runs for nearly every event of a busy service.
#include "runtime/shared/base/memory.h"
#include "tools/model/locks/order.h"
#include "tools/model/locks/state.h"

// Far longer than the unfenced clock can displace an event.
enum { NEAR_TIE_NS = 20000 };

ALWAYS_INLINE void charge_if_contended(struct lock_state *state, struct lock *lock)
{
    const struct lock_contention *contention = lock->contention;
    if (contention && UNLIKELY(contention->waiters || contention->uncharged))
        lock_charge_holders(state, lock);
}

ALWAYS_INLINE struct lock_hold *link_hold(struct lock_state *state, struct lock_thread *self,
                                          struct lock *lock, bool shared)
{
    struct lock_hold *hold = state->spare_holds;
    if (LIKELY(hold))
        state->spare_holds = hold->older;
    else
        hold = memory_zeroed(1, sizeof *hold);
    hold->lock = lock;
    hold->holder = self;
    hold->shared = shared;
    hold->previous_of_lock = NULL;
    hold->next_of_lock = lock->holds;
    if (lock->holds)
        lock->holds->previous_of_lock = hold;
    lock->holds = hold;
    lock->holder_count++;
    hold->newer = NULL;
    hold->older = self->newest;
    if (self->newest)
        self->newest->newer = hold;
    self->newest = hold;
    self->held_sum += lock_token(lock, shared);
    return hold;
}

struct lock_hold *lock_hold_link(struct lock_state *state, struct lock_thread *self,
                                 struct lock *lock, bool shared)
{
    return link_hold(state, self, lock, shared);
}

ALWAYS_INLINE void unlink_hold(struct lock_state *state, struct lock_hold *hold)
{
    struct lock *lock = hold->lock;
    *(hold->previous_of_lock ? &hold->previous_of_lock->next_of_lock : &lock->holds) =
        hold->next_of_lock;
    if (hold->next_of_lock)
        hold->next_of_lock->previous_of_lock = hold->previous_of_lock;
    lock->holder_count--;
    *(hold->newer ? &hold->newer->older : &hold->holder->newest) = hold->older;
    if (hold->older)
        hold->older->newer = hold->newer;
    hold->holder->held_sum -= lock_token(lock, hold->shared);
    hold->older = state->spare_holds;
    state->spare_holds = hold;
}

static NOINLINE void announce_hold(const struct lock_state *state, const struct lock_hold *hold,
                                   uint64_t end, uint64_t blocked)
{
    struct lock_span span = {
        .thread = hold->holder->thread,
        .group = hold->site->group,
        .address = hold->lock->address,
        .stack = hold->site->stack,
        .start = lock_clamp(state, hold->start),
        .end = end,
        .counted = hold->counted && state->model->in_window,
        .shared = hold->shared,
        .blocked_ns = blocked,
    };
    ARRAY_FOR_EACH (observer, &state->observers) {
        if (observer->hold)
            observer->hold(observer->context, &span);
        if (observer->blocking_hold && blocked)
            observer->blocking_hold(observer->context, &span);
    }
}

ALWAYS_INLINE void end_hold_at(struct lock_state *state, struct lock_hold *hold, uint64_t end)
{
    struct lock *lock = hold->lock;
    const struct model_thread *thread = hold->holder->thread;
    struct lock_counts *counts = &hold->site->counts;
    uint64_t duration = end - lock_clamp(state, hold->start), blocked = 0;
    uint64_t allocations = thread->allocations - hold->allocations;
    if (lock->contention) {
        charge_if_contended(state, lock);
        blocked = lock->contention->share - hold->share;
        lock->contention->last_holder = hold->site;
        lock->contention->last_holder_tid = thread->tid;
    }
    if (UNLIKELY(blocked)) {
        counts->blocked_ns += blocked;
        counts->shared_blocked_ns += hold->shared ? blocked : 0;
        counts->blocking_holds++;
        counts->blocking_hold_ns += duration;
        lock_counts_note_blocking(counts, LESSER(duration, blocked), end);
        counts->blocking_allocations += allocations;
    }
    if (LIKELY(hold->counted && state->model->in_window)) {
        counts->hold_ns += duration;
        counts->longest_hold_ns = GREATER(counts->longest_hold_ns, duration);
        counts->allocations += allocations;
        counts->allocated_bytes += thread->allocated_bytes - hold->allocated_bytes;
        distribution_add(&hold->site->group->holds, duration);
    }
    if (UNLIKELY(state->observes_holds || blocked))
        announce_hold(state, hold, end, blocked);
    unlink_hold(state, hold);
}

static NOINLINE void end_hold_for_another(struct lock_state *state, struct lock_hold *hold,
                                          uint64_t end)
{
    struct lock_thread *holder = hold->holder;
    end_hold_at(state, hold, end);
    lock_thread_tidy(holder);
}

void lock_hold_end(struct lock_state *state, struct lock_hold *hold)
{
    end_hold_at(state, hold, lock_now(state));
}

// The nanoseconds that do not divide among readers go to the last to leave. Where all leave at once
// there is no last.
static void charge_all_holders(struct lock_state *state, struct lock *lock)
{
    if (!lock->holds || !lock->contention)
        return;
    lock_charge_holders(state, lock);
    lock->group->handoff_ns += lock->contention->uncharged;
    lock->contention->uncharged = 0;
}

void lock_evict_holders(struct lock_state *state, struct lock *lock)
{
    charge_all_holders(state, lock);
    while (lock->holds)
        end_hold_for_another(state, lock->holds, lock_now(state));
}

// Walks both lists at once, since either may be long.
static struct lock_hold *find_hold(const struct lock_thread *self, const struct lock *lock)
{
    struct lock_hold *own = self->newest, *of_lock = lock->holds;
    for (; own && of_lock; own = own->older, of_lock = of_lock->next_of_lock) {
        if (own->lock == lock)
            return own;
        if (of_lock->holder == self)
            return of_lock;
    }
    return NULL;
}

// Somebody has got a lock that seemed held: its owner died, or its release is about to follow.
static void overtake_holders(struct lock_state *state, struct lock *lock, unsigned flags)
{
    struct lock_contention *contention = lock_contention_of(lock);
    if (state->model->now > contention->late_release_deadline)
        contention->late_releases = 0;
    // A program announces the release of a lock of its own afterwards, at its leisure.
    contention->late_release_deadline =
        lock_is_custom(flags) ? UINT64_MAX : state->model->now + NEAR_TIE_NS;
    charge_all_holders(state, lock);
    while (lock->holds) {
        const struct model_thread *holder = lock->holds->holder->thread;
        uint64_t end = lock_now(state);
        if (holder->ended)
            end = LESSER(end, lock_clamp(state, GREATER(holder->end_time, lock->holds->start)));
        else
            contention->late_releases++;
        state->public.overtaken_holds++;
        end_hold_for_another(state, lock->holds, end);
    }
}

// Deals with the lock's holders and the thread's wait. False if this only deepens a hold.
static NOINLINE bool make_way(struct lock_state *state, struct lock_thread *self, struct lock *lock,
                              unsigned flags)
{
    bool waited = self->wait.lock == lock;
    struct lock_hold *own = find_hold(self, lock);
    // A recursive mutex never makes its owner wait, so this one is used as a semaphore.
    if (own && waited && (flags & LOCK_KIND_MASK) == LOCK_KIND_MUTEX)
        own = NULL;
    if (own)
        own->depth++;
    else if (lock->holds && !(flags & LOCK_SHARED && lock->holds->shared))
        overtake_holders(state, lock, flags);
    lock_wait_over(self, lock->address);
    if (waited)
        lock_wait_end(state, self, WAIT_ACQUIRED);
    return !own;
}

static void on_acquire(void *part, struct model_thread *thread, const struct event *event)
{
    struct lock_state *state = part;
    struct lock_thread *self = lock_thread_of(thread);
    uint64_t stack = event->lock_acquire.stack;
    struct lock *lock =
        lock_of(state, self, lock_address(self, event->lock_acquire.lock), stack, event->detail);
    struct lock_site *site = lock_site_of(state, lock->group, stack);
    bool selected = lock_selects(thread), counts = selected && state->model->in_window;
    site->counts.acquisitions += counts;
    thread->last_seen = (struct model_sighting){state->model->now, site->stack, EVENT_LOCK_ACQUIRE};
    if (UNLIKELY(lock->holds || self->wait.lock) && !make_way(state, self, lock, event->detail))
        return;
    if (self->newest && counts && state->order)
        lock_order_note(state, self, lock, site->stack, event->detail);
    charge_if_contended(state, lock);
    lock->flags |= LOCK_WAS_ACQUIRED;

    struct lock_hold *hold = link_hold(state, self, lock, event->detail & LOCK_SHARED);
    hold->site = site;
    hold->start = state->model->now;
    hold->share = lock->contention ? lock->contention->share : 0;
    hold->allocations = thread->allocations;
    hold->allocated_bytes = thread->allocated_bytes;
    hold->waited_at_stall = UINT64_MAX;
    hold->depth = 0;
    hold->zone = thread->zone;
    hold->counted = selected;
    if (lock->contention && UNLIKELY(lock->contention->tentative_waiters))
        lock_confirm_waits(state, lock);
}

static void release_without_hold(struct lock_state *state, const struct lock_thread *self,
                                 struct lock *lock)
{
    struct lock_contention *contention = lock ? lock->contention : NULL;
    if (contention && contention->late_releases &&
        state->model->now <= contention->late_release_deadline) {
        contention->late_releases--;
        state->public.overtaken_holds--;
        return;
    }
    if (contention && contention->tentative_waiters)
        lock_confirm_past_waits(state, lock, self);
    if (lock && lock->holder_count == 1 && !lock->holds->shared) {
        state->public.foreign_releases++;
        lock->flags |= LOCK_PASSES_BETWEEN;
        lock_evict_holders(state, lock);
        return;
    }
    state->public.unmatched_releases++;
    // Readers may have come and gone beside the holder that was not seen.
    if (contention && !lock->holds) {
        lock_charge_unseen_holder(state, lock);
        lock->flags |= LOCK_WAS_ACQUIRED;
    }
}

// For a release that is not of the thread's newest hold. NULL where there is nothing left to do.
static NOINLINE struct lock_hold *hold_to_release(struct lock_state *state,
                                                  struct lock_thread *self, uint64_t address)
{
    struct lock *lock = lock_find(self->process, address);
    struct lock_hold *hold = lock ? find_hold(self, lock) : NULL;
    if (hold)
        return hold;
    if (self->condition.site && self->condition.address == address)
        lock_condition_end(state, self); // It was cancelled, and its clean-up handler unlocks.
    else
        release_without_hold(state, self, lock);
    return NULL;
}

static NOINLINE void release(struct lock_state *state, struct lock_thread *self, uint64_t address)
{
    struct lock_hold *hold = self->newest;
    if (UNLIKELY(!hold || hold->lock->address != address))
        hold = hold_to_release(state, self, address);
    if (UNLIKELY(!hold))
        return;
    if (UNLIKELY(hold->depth)) {
        hold->depth--;
        return;
    }
    if (UNLIKELY(self->process->signalled) && lock_kept_off_begin(state, self, address, hold))
        lock_kept_off_end(state, self->process);
    end_hold_at(state, hold, lock_now(state));
}

static void on_release(void *part, struct model_thread *thread, const struct event *event)
{
    struct lock_thread *self = lock_thread_of(thread);
    release(part, self, lock_address(self, event->lock_release.lock));
}

static void on_condition_wait(void *part, struct model_thread *thread, const struct event *event)
{
    struct lock_state *state = part;
    struct lock_thread *self = lock_thread_of(thread);
    uint64_t address = lock_address(self, event->condition_wait.lock),
             stack = event->condition_wait.stack;
    model_sight(thread, event);
    release(state, self, address);
    lock_condition_begin(state, self, lock_of(state, self, address, stack, event->detail), stack);
}

static void on_condition_wake(void *part, struct model_thread *thread, const struct event *event)
{
    lock_condition_end(part, lock_thread_of(thread));
    // However the wait for the signal was limited, the wait for the mutex is not.
    struct event acquisition = {
        .detail = event->detail & ~(LOCK_TIMED | LOCK_TRIED),
        .lock_acquire = {event->condition_wake.stack, event->condition_wake.lock},
    };
    on_acquire(part, thread, &acquisition);
}

static void on_mark(void *part, struct model_thread *thread, const struct event *event)
{
    struct lock_state *state = part;
    struct lock_thread *self = lock_thread_of(thread);
    struct lock *lock = lock_find(self->process, lock_address(self, event->lock_mark.lock));
    struct lock_hold *hold = lock ? find_hold(self, lock) : NULL;
    if (!hold)
        return;
    struct lock_site *marked =
        lock_marked_site(state, hold->site, (uint32_t)event->lock_mark.location);
    if (hold->counted && hold->start >= state->floor && hold->site->counts.acquisitions) {
        hold->site->counts.acquisitions--;
        marked->counts.acquisitions++;
    }
    hold->site = marked;
}

// A running majority vote, which needs no table.
static void on_alloc(void *part, struct model_thread *thread, const struct event *event)
{
    const struct lock_state *state = part;
    const struct lock_thread *self = thread->parts[PART_LOCKS];
    if (LIKELY(!self || !self->newest) || !state->model->in_window)
        return;
    const struct lock_hold *hold = self->newest;
    if (!hold->lock->contention && hold->older)
        hold = hold->older;
    if (!hold->lock->contention || !hold->lock->contention->waiters)
        return;
    struct lock_site *site = hold->site;
    if (!site->allocation_votes)
        site->allocation_stack = (uint32_t)event->alloc.stack;
    if (site->allocation_stack == event->alloc.stack)
        site->allocation_votes++;
    else
        site->allocation_votes--;
}

void lock_holds_subscribe(struct lock_state *state)
{
    model_subscribe(state->model, EVENT_LOCK_ACQUIRE, on_acquire, state);
    model_subscribe(state->model, EVENT_LOCK_RELEASE, on_release, state);
    model_subscribe(state->model, EVENT_CONDITION_WAIT, on_condition_wait, state);
    model_subscribe(state->model, EVENT_CONDITION_WAKE, on_condition_wake, state);
    model_subscribe(state->model, EVENT_LOCK_MARK, on_mark, state);
    model_subscribe(state->model, EVENT_ALLOC, on_alloc, state);
}
