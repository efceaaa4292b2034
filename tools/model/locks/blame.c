// Gives each nanosecond of waiting to a holder or to hand-off, exactly once.
#include "tools/model/locks/state.h"

void lock_accrue(const struct lock_state *state, struct lock_contention *contention)
{
    uint64_t waited =
        contention->counted_waiters * (lock_now(state) - lock_clamp(state, contention->accrued_at));
    contention->waited += waited;
    contention->uncharged += waited;
    contention->accrued_at = state->model->now;
}

static uint64_t take(uint64_t *amount)
{
    uint64_t taken = *amount;
    *amount = 0;
    return taken;
}

static uint64_t take_uncharged(const struct lock_state *state, struct lock_contention *contention)
{
    lock_accrue(state, contention);
    contention->generation++;
    return take(&contention->uncharged);
}

void lock_charge_holders(struct lock_state *state, struct lock *lock)
{
    struct lock_contention *contention = lock->contention;
    uint64_t amount = take_uncharged(state, contention);
    if (!lock->holder_count) {
        lock->group->handoff_ns += amount;
        return;
    }
    // What does not divide evenly stays behind. The last holder to leave takes all.
    contention->share += amount / lock->holder_count;
    contention->uncharged = amount % lock->holder_count;
    if (state->observes_waits)
        lock_blame_waiters(state, lock, NULL);
}

static void charge_stack(struct lock_state *state, struct lock *lock, uint64_t stack,
                         uint64_t amount)
{
    if (!amount)
        return;
    struct lock_site *site = lock_site_of(state, lock->group, stack);
    site->counts.blocked_ns += amount;
    site->counts.blocking_holds++;
    lock->contention->last_holder = site;
}

void lock_charge_unseen_holder(struct lock_state *state, struct lock *lock)
{
    charge_stack(state, lock, lock->contention->owner_stack,
                 take_uncharged(state, lock->contention));
}

void lock_charge_rest(struct lock_state *state, struct lock *lock)
{
    struct lock_contention *contention = lock->contention;
    if (!contention)
        return;
    charge_stack(state, lock, 0, take(&contention->unclaimed));
    lock->group->handoff_ns += take(&contention->doubtful);
    if (lock->flags & LOCK_WAS_ACQUIRED)
        lock_charge_holders(state, lock);
    else
        lock_charge_unseen_holder(state, lock);
}

void lock_light_wait_begins(struct lock_state *state, struct lock *lock, uint32_t owner)
{
    struct lock_contention *contention = lock->contention;
    if (!contention->waiters) {
        lock->group->handoff_ns += take(&contention->doubtful);
        contention->was_released = false;
        // What is left from a wait that gave up belongs to the same hold only if the owner is.
        if (!owner || owner != contention->owner)
            lock_charge_unseen_holder(state, lock);
    }
    if (owner || !contention->waiters) {
        contention->owner_stack = owner && owner == contention->owner && contention->waiters
                                      ? contention->owner_stack
                                      : 0;
        contention->owner = owner;
    }
}

void lock_on_holder(void *part, struct model_thread *thread, const struct event *event)
{
    const struct lock_wait *wait = &lock_thread_of(thread)->wait;
    (void)part;
    if (wait->lock && wait->owner == wait->lock->contention->owner &&
        !wait->lock->contention->owner_stack)
        wait->lock->contention->owner_stack = (uint32_t)event->lock_holder.stack;
}

void lock_light_acquired(struct lock_state *state, struct lock *lock,
                         const struct lock_thread *self)
{
    struct lock_contention *contention = lock->contention;
    uint64_t amount = take_uncharged(state, contention);
    lock->group->handoff_ns += take(&contention->doubtful);
    if (contention->was_released) {
        contention->doubtful = amount;
    } else {
        charge_stack(state, lock, 0, take(&contention->unclaimed));
        contention->unclaimed = amount;
        contention->unclaimed_owner = contention->owner;
    }
    // Readers follow one another in without a release between them.
    contention->was_released = self->wait.flags & LOCK_SHARED;
    contention->owner = contention->was_released ? 0 : self->thread->tid;
    contention->owner_stack = contention->owner ? self->wait.site->stack : 0;
    contention->last_acquirer = self->thread->tid;
}

// Light mode does not see a hold begin, but the waiting that it caused tells its least length.
static uint64_t least_hold_ns(const struct lock_state *state, const struct lock *lock,
                              uint64_t blocked_ns)
{
    uint64_t waiters = 0, longest = 0;
    for (const struct lock_thread *waiter = lock->contention->waiters; waiter;
         waiter = waiter->wait.next, waiters++)
        longest = GREATER(longest, state->model->now - waiter->wait.start);
    return waiters ? LESSER(blocked_ns / waiters, longest) : 0;
}

static void charge_releaser(struct lock_state *state, struct lock *lock,
                            const struct model_thread *thread, const struct event *event)
{
    struct lock_contention *contention = lock->contention;
    uint64_t amount = take_uncharged(state, contention);
    if (thread->tid == contention->last_acquirer) {
        lock->group->handoff_ns += take(&contention->doubtful);
    } else {
        amount += take(&contention->doubtful);
        if (!contention->unclaimed_owner || contention->unclaimed_owner == thread->tid)
            amount += take(&contention->unclaimed);
    }
    charge_stack(state, lock, event->lock_blame.stack, amount);
    if (amount) {
        uint64_t held = least_hold_ns(state, lock, amount);
        contention->last_holder->counts.blocking_hold_ns += held;
        contention->last_holder->counts.shared_blocked_ns +=
            event->detail & LOCK_SHARED ? amount : 0;
        lock_counts_note_blocking(&contention->last_holder->counts, held, state->model->now);
    }
    contention->was_released = true;
    contention->last_holder_tid = thread->tid;
    if (contention->owner == thread->tid)
        contention->owner = contention->owner_stack = 0;
    if (state->observes_waits)
        lock_blame_waiters(state, lock,
                           &(struct lock_blame){thread->process->pid, thread->tid,
                                                (uint32_t)event->lock_blame.stack,
                                                .zone = thread->zone});
}

void lock_on_blame(void *part, struct model_thread *thread, const struct event *event)
{
    struct lock_thread *self = lock_thread_of(thread);
    uint64_t address = lock_address(self, event->lock_blame.lock);
    bool kept_off = self->process->signalled && lock_kept_off_begin(part, self, address, NULL);
    struct lock *lock = lock_find(self->process, address);
    if (lock && lock->contention && lock->group)
        charge_releaser(part, lock, thread, event);
    if (kept_off)
        lock_kept_off_end(part, self->process);
}
