// What the hooks of mutexes and of condition waits share. It reads glibc's mutex, whose layout is
// fixed by the static initialisers that programs compile in.
#pragma once

#include <errno.h>
#include <threads.h>

#include "runtime/locks.h"

enum {
    MUTEX_TYPE_MASK = 3,
    MUTEX_ROBUST = 16,
    MUTEX_INHERITS_PRIORITY = 32,
    MUTEX_PROTECTS_PRIORITY = 64,
    MUTEX_PROCESS_SHARED = 128,
    MUTEX_CEILING_SHIFT = 19,
    NANOSECONDS_PER_SECOND = 1000000000,
};

ALWAYS_INLINE unsigned mutex_kind(const pthread_mutex_t *mutex)
{
    return (unsigned)__atomic_load_n(&mutex->__data.__kind, __ATOMIC_RELAXED);
}

ALWAYS_INLINE unsigned mutex_word(const pthread_mutex_t *mutex)
{
    return (unsigned)__atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED);
}

bool mutex_is_held_here(const pthread_mutex_t *mutex);
bool mutex_has_sleepers(const pthread_mutex_t *mutex);

ALWAYS_INLINE bool mutex_checks_owner(const pthread_mutex_t *mutex)
{
    return mutex_kind(mutex) & (MUTEX_TYPE_MASK | MUTEX_ROBUST | MUTEX_INHERITS_PRIORITY);
}

// False where the mutex will refuse, so that nothing is released.
ALWAYS_INLINE bool mutex_will_unlock(const pthread_mutex_t *mutex)
{
    return LIKELY(!mutex_checks_owner(mutex)) || mutex_is_held_here(mutex);
}

// Such a call fails even on a free lock, or may, so the try that comes first must be left out.
static inline bool deadline_is_valid(clockid_t clock, const struct timespec *deadline)
{
    return (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) && deadline &&
           deadline->tv_nsec >= 0 && deadline->tv_nsec < NANOSECONDS_PER_SECOND;
}

static inline int errno_of_c11(int result)
{
    if (result == thrd_success)
        return 0;
    return result == thrd_timedout ? ETIMEDOUT : result == thrd_busy ? EBUSY : EINVAL;
}
