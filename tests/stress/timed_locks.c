// Code with deadlines uses the try, timed and clock forms of the lock calls.
// They must wait on the right clock and tell busy, late and invalid apart.
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "tests/stress/check.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static struct timespec deadline;

static const struct timespec *soon(clockid_t clock)
{
    clock_gettime(clock, &deadline);
    deadline.tv_nsec += 10000000;
    deadline.tv_sec += deadline.tv_nsec / 1000000000;
    deadline.tv_nsec %= 1000000000;
    return &deadline;
}

static int expired(int result, clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    long long late = (now.tv_sec - deadline.tv_sec) * 1000000000LL + now.tv_nsec - deadline.tv_nsec;
    return result == ETIMEDOUT && late >= 0;
}

static void *contend(void *arg)
{
    const clockid_t real = CLOCK_REALTIME, mono = CLOCK_MONOTONIC;
    CHECK(pthread_mutex_trylock(&lock) == EBUSY && pthread_rwlock_tryrdlock(&rwlock) == EBUSY);
    CHECK(expired(pthread_mutex_timedlock(&lock, soon(real)), real));
    CHECK(expired(pthread_mutex_clocklock(&lock, mono, soon(mono)), mono));
    CHECK(expired(pthread_rwlock_timedwrlock(&rwlock, soon(real)), real));
    CHECK(expired(pthread_rwlock_clockrdlock(&rwlock, mono, soon(mono)), mono));
    return arg;
}

int main(void)
{
    const struct timespec past = {0}, invalid = {.tv_nsec = 1000000000};
    const clockid_t mono = CLOCK_MONOTONIC;
    pthread_condattr_t attr;
    pthread_cond_t cond;
    pthread_t thread;
    CHECK(pthread_mutex_timedlock(&lock, &past) == 0 && pthread_rwlock_wrlock(&rwlock) == 0);
    CHECK(pthread_create(&thread, NULL, contend, NULL) == 0 && pthread_join(thread, NULL) == 0);
    CHECK(pthread_condattr_init(&attr) == 0 && pthread_condattr_setclock(&attr, mono) == 0);
    CHECK(pthread_cond_init(&cond, &attr) == 0);
    CHECK(expired(pthread_cond_timedwait(&cond, &lock, soon(mono)), mono));
    CHECK(expired(pthread_cond_clockwait(&cond, &lock, mono, soon(mono)), mono));
    CHECK(pthread_mutex_unlock(&lock) == 0 && pthread_rwlock_unlock(&rwlock) == 0);
    // These two reject a bad argument even when the lock is free.
    CHECK(pthread_rwlock_timedrdlock(&rwlock, &invalid) == EINVAL);
    CHECK(pthread_mutex_clocklock(&lock, CLOCK_PROCESS_CPUTIME_ID, &past) == EINVAL);
    puts("ok");
}
