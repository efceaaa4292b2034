// A producer and a consumer take turns on a condition variable: today's on the monotonic clock, and
// then the one that programs built before glibc 2.3.2 are bound to, whose layout differs.
#include <errno.h>
#include <stdio.h>
#include <time.h>

#include "tests/stress/churn.h"

struct version {
    int (*wait)(pthread_cond_t *, pthread_mutex_t *);
    int (*signal)(pthread_cond_t *);
    pthread_cond_t changed;
    int turn;
};

static void take_turns(struct version *version, int side)
{
    for (int i = 0; i < 200; i++) {
        CHECK(pthread_mutex_lock(&lock) == 0);
        while (version->turn % 2 != side)
            CHECK(version->wait(&version->changed, &lock) == 0);
        version->turn++;
        CHECK(version->signal(&version->changed) == 0 && pthread_mutex_unlock(&lock) == 0);
        churn(1);
    }
}

static void *consume(void *version)
{
    take_turns(version, 1);
    return NULL;
}

static void exercise(struct version *version)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, consume, version) == 0);
    take_turns(version, 0);
    CHECK(pthread_join(thread, NULL) == 0 && version->turn == 400);
}

static int wait_a_minute(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += 60; // Long past on the real-time clock, which the old version would use.
    return pthread_cond_timedwait(condition, mutex, &deadline);
}

#if defined(__x86_64__)
int old_wait(pthread_cond_t *, pthread_mutex_t *);
int old_signal(pthread_cond_t *);
__asm__(".symver old_wait, pthread_cond_wait@GLIBC_2.2.5");
__asm__(".symver old_signal, pthread_cond_signal@GLIBC_2.2.5");
#else
#define old_wait pthread_cond_wait
#define old_signal pthread_cond_signal
#endif

int main(void)
{
    struct version current = {.wait = wait_a_minute, .signal = pthread_cond_signal};
    struct version old = {.wait = old_wait, .signal = old_signal};
    pthread_condattr_t attr;
    CHECK(pthread_condattr_init(&attr) == 0);
    CHECK(pthread_condattr_setclock(&attr, CLOCK_MONOTONIC) == 0);
    CHECK(pthread_cond_init(&current.changed, &attr) == 0);
    exercise(&current);
    exercise(&old);
    puts("ok");
}
