// The hooks of pthread rwlocks. As with mutexes, a blocking call tries first.
#include "interpose/mutex.h"
#include "interpose/real.h"

enum rwlock_form { FORM_BLOCK, FORM_TRY, FORM_TIMED, FORM_CLOCK };

struct request {
    enum rwlock_form form;
    bool is_shared;
    clockid_t clock;
    const struct timespec *deadline;
};

ALWAYS_INLINE int try_real(pthread_rwlock_t *lock, struct request request)
{
    return (request.is_shared ? real.pthread_rwlock_tryrdlock
                              : real.pthread_rwlock_trywrlock)(lock);
}

ALWAYS_INLINE int call_real(pthread_rwlock_t *lock, struct request request)
{
    switch (request.form) {
    case FORM_BLOCK:
        return (request.is_shared ? real.pthread_rwlock_rdlock : real.pthread_rwlock_wrlock)(lock);
    case FORM_TRY:
        return try_real(lock, request);
    case FORM_TIMED:
        return (request.is_shared ? real.pthread_rwlock_timedrdlock
                                  : real.pthread_rwlock_timedwrlock)(lock, request.deadline);
    default:
        return (request.is_shared
                    ? real.pthread_rwlock_clockrdlock
                    : real.pthread_rwlock_clockwrlock)(lock, request.clock, request.deadline);
    }
}

// Light mode: an rwlock does not tell its readers, but a thread can know of itself.
ALWAYS_INLINE uintptr_t *read_lock_slot(const void *lock)
{
    return &this_thread.read_locks[hash_top((uintptr_t)lock, 62)];
}

ALWAYS_INLINE int note_reader(const void *lock, struct request request, int error)
{
    if (request.is_shared && !error)
        *read_lock_slot(lock) = (uintptr_t)lock;
    return error;
}

static NOINLINE int block(struct lock_call call, struct request request)
{
    pthread_rwlock_t *lock = (pthread_rwlock_t *)call.lock;
    _Atomic uint32_t *waiters = lock_waiters_of(lock);
    uint32_t writer = (uint32_t)__atomic_load_n(&lock->__data.__cur_writer, __ATOMIC_RELAXED);
    lock_call_wait(&call, *read_lock_slot(lock) == call.lock ? this_thread.tid : writer);
    if (!call.is_exact)
        ++*waiters;
    int error = call_real(lock, request);
    if (!call.is_exact)
        locks_uncount_waiter(lock);
    lock_call_end(&call, error);
    return note_reader(lock, request, error);
}

ALWAYS_INLINE int acquire(pthread_rwlock_t *lock, struct request request, struct caller caller)
{
    uint32_t control = session_control();
    if (!(control & CONTROL_ANY_LOCKS))
        return call_real(lock, request);
    locks_note_attempt(control, lock, caller);
    bool is_exact = control & CONTROL_LOCKS, is_timed = request.form >= FORM_TIMED;
    bool tries = request.form == FORM_BLOCK ||
                 (is_timed && deadline_is_valid(request.clock, request.deadline));
    if (!is_exact && !tries)
        return call_real(lock, request);
    if (!is_exact && LIKELY(try_real(lock, request) == 0))
        return note_reader(lock, request, 0);
    unsigned flags = LOCK_KIND_RWLOCK | (request.is_shared ? LOCK_SHARED : 0) |
                     (is_timed ? LOCK_TIMED : 0) | (request.form == FORM_TRY ? LOCK_TRIED : 0);
    struct lock_call call = lock_call_begin(control, lock, flags, caller);
    if (tries && UNLIKELY(!is_exact || try_real(lock, request) != 0))
        return block(call, request);
    int error = tries ? 0 : call_real(lock, request);
    lock_call_end(&call, error);
    return error;
}

static NOINLINE int acquire_otherwise(pthread_rwlock_t *lock, struct request request,
                                      struct caller caller)
{
    return acquire(lock, request, caller);
}

int pthread_rwlock_rdlock(pthread_rwlock_t *lock)
{
    return acquire(lock, (struct request){.form = FORM_BLOCK, .is_shared = true}, CALLER);
}

int pthread_rwlock_wrlock(pthread_rwlock_t *lock)
{
    return acquire(lock, (struct request){.form = FORM_BLOCK}, CALLER);
}

int pthread_rwlock_tryrdlock(pthread_rwlock_t *lock)
{
    return acquire_otherwise(lock, (struct request){.form = FORM_TRY, .is_shared = true}, CALLER);
}

int pthread_rwlock_trywrlock(pthread_rwlock_t *lock)
{
    return acquire_otherwise(lock, (struct request){.form = FORM_TRY}, CALLER);
}

int pthread_rwlock_timedrdlock(pthread_rwlock_t *lock, const struct timespec *deadline)
{
    return acquire_otherwise(lock, (struct request){FORM_TIMED, true, CLOCK_REALTIME, deadline},
                             CALLER);
}

int pthread_rwlock_timedwrlock(pthread_rwlock_t *lock, const struct timespec *deadline)
{
    return acquire_otherwise(lock, (struct request){FORM_TIMED, false, CLOCK_REALTIME, deadline},
                             CALLER);
}

int pthread_rwlock_clockrdlock(pthread_rwlock_t *lock, clockid_t clock,
                               const struct timespec *deadline)
{
    return acquire_otherwise(lock, (struct request){FORM_CLOCK, true, clock, deadline}, CALLER);
}

int pthread_rwlock_clockwrlock(pthread_rwlock_t *lock, clockid_t clock,
                               const struct timespec *deadline)
{
    return acquire_otherwise(lock, (struct request){FORM_CLOCK, false, clock, deadline}, CALLER);
}

int pthread_rwlock_unlock(pthread_rwlock_t *lock)
{
    this_thread.last_lock = 0;
    uint32_t control = session_control();
    bool was_reading = *read_lock_slot(lock) == (uintptr_t)lock && !(control & CONTROL_LOCKS);
    *read_lock_slot(lock) = 0;
    locks_note_release(control, lock, LOCK_KIND_RWLOCK | (was_reading ? LOCK_SHARED : 0), CALLER);
    return real.pthread_rwlock_unlock(lock);
}

int pthread_rwlock_init(pthread_rwlock_t *lock, const pthread_rwlockattr_t *attributes)
{
    locks_note_reset(session_control(), lock, LOCK_KIND_RWLOCK);
    return real.pthread_rwlock_init(lock, attributes);
}

int pthread_rwlock_destroy(pthread_rwlock_t *lock)
{
    locks_note_reset(session_control(), lock, LOCK_KIND_RWLOCK);
    return real.pthread_rwlock_destroy(lock);
}
