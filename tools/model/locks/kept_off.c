// A thread that has had its condition's signal waits for the mutex, inside the C library where no
// hook sees it. Such a wait is entered when the hold that caused it ends.
#include "tools/model/locks/state.h"

// Most signals are sent under the mutex, just before the unlock. That is no contention.
enum { LEAST_KEPT_OFF_NS = 200 * 1000 };

// 0 if the thread was not kept off the lock by this hold.
static uint64_t kept_off_ns(const struct lock_state *state, const struct lock_thread *waiter,
                            uint64_t address, const struct lock_thread *holder,
                            const struct lock_hold *hold)
{
    const struct object_wait *sleep = &waiter->sleep;
    if (!lock_thread_is_signalled(waiter) || sleep->partner != address || waiter->wait.lock)
        return 0;
    // Light mode knows only of the waker that it can have held the lock all along.
    if (!hold && (sleep->wake.tid != holder->thread->tid || sleep->kept_off_ns))
        return 0;
    uint64_t length = state->model->now - GREATER(sleep->wake.time, hold ? hold->start : 0);
    return length >= LEAST_KEPT_OFF_NS ? length : 0;
}

bool lock_kept_off_begin(struct lock_state *state, const struct lock_thread *holder,
                         uint64_t address, const struct lock_hold *hold)
{
    if (hold && state->model->now - hold->start < LEAST_KEPT_OFF_NS)
        return false;
    bool found = false;
    for (struct lock_thread *waiter = holder->process->threads; waiter; waiter = waiter->next) {
        uint64_t length = kept_off_ns(state, waiter, address, holder, hold);
        if (!length)
            continue;
        uint32_t stack = waiter->sleep.site->stack;
        lock_wait_begin_earlier(state, waiter,
                                hold ? hold->lock : lock_of(state, waiter, address, stack, 0),
                                stack, state->model->now - length);
        waiter->sleep.kept_off_ns += length;
        found = true;
    }
    return found;
}

void lock_kept_off_end(struct lock_state *state, const struct lock_process *process)
{
    for (struct lock_thread *waiter = process->threads; waiter; waiter = waiter->next)
        if (lock_thread_is_signalled(waiter) && waiter->wait.lock &&
            waiter->wait.site->stack == waiter->sleep.site->stack)
            lock_wait_end(state, waiter, WAIT_ACQUIRED);
}
