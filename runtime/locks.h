// Records waits and holds, of hooked locks and of those that the API announces. Safe in a hook.
//
// Exact mode takes the stack before the lock, so that the critical section does not grow by it.
// Light mode records only waits, and a stack for each release that somebody is waiting for.
#pragma once

#include "runtime/acquisitions.h"
#include "runtime/recorder.h"

enum {
    CONTROL_ANY_LOCKS = CONTROL_LOCKS | CONTROL_LIGHT_LOCKS,
    WAITER_BUCKETS = 4096,
    SEEN_BUCKETS = 65536
};

// One call that takes a lock, from before the real function until after it.
struct lock_call {
    struct thread_state *thread; // NULL if nothing is recorded.
    uintptr_t lock;
    uint32_t stack;
    uint8_t flags;
    bool is_exact, has_waited;
};

// Light mode: the locks that the trace may know of. Only their resets are worth an event.
HIDDEN extern _Atomic bool locks_seen[SEEN_BUCKETS];

ALWAYS_INLINE _Atomic bool *lock_seen(const void *lock)
{
    return &locks_seen[hash_word((uintptr_t)lock) % SEEN_BUCKETS];
}

ALWAYS_INLINE struct lock_call lock_call_begin(uint32_t control, const void *lock, unsigned flags,
                                               struct caller caller)
{
    struct lock_call call = {thread_enter(control), (uintptr_t)lock,         0,
                             (uint8_t)flags,        control & CONTROL_LOCKS, false};
    if (LIKELY(call.thread))
        call.stack = recorder_stack(call.thread, caller);
    return call;
}

void locks_note_holder(struct thread_state *thread, uintptr_t lock, uint32_t holder);

ALWAYS_INLINE void lock_call_wait(struct lock_call *call, uint32_t owner)
{
    call->has_waited = true;
    if (!call->is_exact)
        atomic_store_explicit(lock_seen((const void *)call->lock), true, memory_order_relaxed);
    if (call->thread)
        recorder_emit(call->thread, &(struct event){.type = EVENT_LOCK_WAIT,
                                                    .detail = call->flags,
                                                    .lock_wait = {call->stack, owner, call->lock}});
    if (call->thread && !call->is_exact && owner && owner != this_thread.tid)
        locks_note_holder(call->thread, call->lock, owner);
}

// Each hooked attempt on a lock begins with this.
ALWAYS_INLINE void locks_note_attempt(uint32_t control, const void *lock, struct caller caller)
{
    this_thread.last_lock = (uintptr_t)lock;
    if (!(control & CONTROL_LIGHT_LOCKS))
        return;
    if (UNLIKELY(!this_thread.tid))
        thread_introduce();
    acquisition_keep(lock, caller);
}

// `error` is 0 if the thread now holds the lock.
ALWAYS_INLINE void lock_call_end(const struct lock_call *call, int error)
{
    if (UNLIKELY(!call->thread))
        return;
    if (LIKELY(!error && call->is_exact))
        recorder_emit(call->thread, &(struct event){.type = EVENT_LOCK_ACQUIRE,
                                                    .detail = call->flags,
                                                    .lock_acquire = {call->stack, call->lock}});
    else if (call->has_waited)
        recorder_emit(call->thread,
                      &(struct event){.type = EVENT_LOCK_WAIT_END,
                                      .detail = call->flags,
                                      .lock_wait_end = {(uint64_t)error, call->lock}});
    thread_leave(call->thread);
}

// Light mode: how many threads wait for the locks that share this one's bucket. A glibc mutex
// tells by itself, so only other kinds are counted here.
HIDDEN extern _Atomic uint32_t lock_waiters[WAITER_BUCKETS];

ALWAYS_INLINE _Atomic uint32_t *lock_waiters_of(const void *lock)
{
    return &lock_waiters[hash_word((uintptr_t)lock) % WAITER_BUCKETS];
}

// Stops at 0, since a wait may have begun before the recording.
void locks_uncount_waiter(const void *lock);
void locks_note_blame(const void *lock, unsigned flags, struct caller caller);

// Before the real unlock, for a lock whose waiters are counted in `lock_waiters`.
ALWAYS_INLINE void locks_note_release(uint32_t control, const void *lock, unsigned flags,
                                      struct caller caller)
{
    if (control & CONTROL_LOCKS)
        RECORD_EVENT(control, .type = EVENT_LOCK_RELEASE, .detail = (uint8_t)flags,
                     .lock_release = {(uintptr_t)lock});
    else if (control & CONTROL_LIGHT_LOCKS &&
             UNLIKELY(atomic_load_explicit(lock_waiters_of(lock), memory_order_relaxed)))
        locks_note_blame(lock, flags, caller);
}

// For the API, whose steps are separate calls. Each accepts any `control`.
void locks_note_wait(uint32_t control, const void *lock, unsigned flags, struct caller caller);
// `has_waited` says whether locks_note_wait came before; `error` is as for lock_call_end.
void locks_note_outcome(uint32_t control, const void *lock, unsigned flags, bool has_waited,
                        int error, struct caller caller);
void locks_note_reset(uint32_t control, const void *lock, unsigned flags);
