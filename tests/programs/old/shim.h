// Goes before every test program that is built against glibc 2.28, and does what that lacks the way
// programs of its time did.
#pragma once

#ifdef __cplusplus
#include <bits/c++config.h>
#undef _GLIBCXX_USE_PTHREAD_COND_CLOCKWAIT
#undef _GLIBCXX_USE_PTHREAD_MUTEX_CLOCKLOCK
#undef _GLIBCXX_USE_PTHREAD_RWLOCK_CLOCKLOCK
#endif

#include <errno.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SYS_clone3 435
#define _Fork fork // NOLINT(bugprone-reserved-identifier)

static inline pid_t gettid(void)
{
    return (pid_t)syscall(SYS_gettid);
}

static inline int close_range(unsigned first, unsigned last, int flags)
{
    for (; first <= last && first < (unsigned)getdtablesize(); first++)
        close((int)first);
    return flags;
}

static inline void closefrom(int first)
{
    close_range((unsigned)first, ~0U, 0);
}

static inline int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                         clockid_t clock, const struct timespec *deadline)
{
    struct timespec now, real;
    clock_gettime(clock, &now);
    clock_gettime(CLOCK_REALTIME, &real);
    long long at = (real.tv_sec + deadline->tv_sec - now.tv_sec) * 1000000000LL + real.tv_nsec +
                   deadline->tv_nsec - now.tv_nsec;
    real.tv_sec = at / 1000000000;
    real.tv_nsec = at % 1000000000;
    return pthread_cond_timedwait(condition, mutex, &real);
}
