// The hooks of pthread spinlocks. Only their waits are recorded, in either mode.
#include "interpose/real.h"
#include "runtime/waits.h"

static NOINLINE int spin(pthread_spinlock_t *lock, struct caller caller)
{
    const void *object = (const void *)lock;
    ++*lock_waiters_of(object);
    waits_note_begin(session_peek(), object, WAIT_KIND_SPINLOCK, 0, caller);
    int error = real.pthread_spin_lock(lock);
    locks_uncount_waiter(object);
    waits_note_end(object, error);
    return error;
}

int pthread_spin_lock(pthread_spinlock_t *lock)
{
    if (!(session_control() & CONTROL_WAITS))
        return real.pthread_spin_lock(lock);
    return LIKELY(pthread_spin_trylock(lock) == 0) ? 0 : spin(lock, CALLER);
}

int pthread_spin_unlock(pthread_spinlock_t *lock)
{
    const void *object = (const void *)lock;
    if (session_control() & CONTROL_WAITS &&
        UNLIKELY(atomic_load_explicit(lock_waiters_of(object), memory_order_relaxed)))
        waits_note_wake(object, WAIT_KIND_SPINLOCK, 1, CALLER);
    return real.pthread_spin_unlock(lock);
}
