#include "runtime/locks.h"

_Atomic uint32_t lock_waiters[WAITER_BUCKETS];
_Atomic bool locks_seen[SEEN_BUCKETS];

// The stack is taken while the lock is still held. That lengthens a contended hold a little, but a
// holder is often preempted by the waiter that it wakes, and its blame would then come too late.
NOINLINE void locks_note_blame(const void *lock, unsigned flags, struct caller caller)
{
    struct thread_state *thread = thread_enter(session_peek());
    if (!thread)
        return;
    uint32_t stack = acquisition_own_stack(thread, lock, caller);
    recorder_emit(thread, &(struct event){.type = EVENT_LOCK_BLAME,
                                          .detail = (uint8_t)flags,
                                          .lock_blame = {stack, (uintptr_t)lock}});
    thread_leave(thread);
}

void locks_note_holder(struct thread_state *thread, uintptr_t lock, uint32_t holder)
{
    uint32_t stack = acquisition_stack_of(thread, (const void *)lock, holder);
    if (stack)
        recorder_emit(thread,
                      &(struct event){.type = EVENT_LOCK_HOLDER, .lock_holder = {stack, lock}});
}

void locks_note_wait(uint32_t control, const void *lock, unsigned flags, struct caller caller)
{
    if (!(control & CONTROL_ANY_LOCKS))
        return;
    struct lock_call call = lock_call_begin(control, lock, flags, caller);
    if (!call.is_exact)
        ++*lock_waiters_of(lock);
    lock_call_wait(&call, 0);
    if (call.thread)
        thread_leave(call.thread);
}

void locks_uncount_waiter(const void *lock)
{
    _Atomic uint32_t *waiters = lock_waiters_of(lock);
    for (uint32_t count = *waiters;
         count && !atomic_compare_exchange_weak(waiters, &count, count - 1);)
        continue;
}

void locks_note_outcome(uint32_t control, const void *lock, unsigned flags, bool has_waited,
                        int error, struct caller caller)
{
    if (has_waited)
        locks_uncount_waiter(lock);
    if (control & CONTROL_LOCKS && !error) {
        struct lock_call call = lock_call_begin(control, lock, flags, caller);
        lock_call_end(&call, 0);
    } else if (control & CONTROL_ANY_LOCKS && has_waited) {
        RECORD_EVENT(control, .type = EVENT_LOCK_WAIT_END, .detail = (uint8_t)flags,
                     .lock_wait_end = {(uint64_t)error, (uintptr_t)lock});
    }
}

void locks_note_reset(uint32_t control, const void *lock, unsigned flags)
{
    if (control & CONTROL_LOCKS || (control & CONTROL_LIGHT_LOCKS && *lock_seen(lock)))
        RECORD_EVENT(control, .type = EVENT_LOCK_RESET, .detail = (uint8_t)flags,
                     .lock_reset = {(uintptr_t)lock});
}
