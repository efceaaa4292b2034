// Programs rely on the exact return codes of recursive and error-checking
// mutexes, both with and without priority inheritance.
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/stress/check.h"

static pthread_mutex_t lock;
static atomic_int probed;

static void *stranger(void *arg)
{
    CHECK(pthread_mutex_trylock(&lock) == EBUSY);
    CHECK(pthread_mutex_unlock(&lock) == EPERM);
    probed = 1;
    for (int i = 0; i < 1000; i++)
        CHECK(pthread_mutex_lock(&lock) == 0 && pthread_mutex_unlock(&lock) == 0);
    return arg;
}

static void exercise(int type, int protocol)
{
    pthread_mutexattr_t attr;
    pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
    pthread_t thread;
    CHECK(pthread_mutexattr_init(&attr) == 0 && pthread_mutexattr_settype(&attr, type) == 0);
    CHECK(pthread_mutexattr_setprotocol(&attr, protocol) == 0);
    CHECK(pthread_mutex_init(&lock, &attr) == 0);
    CHECK(pthread_mutex_unlock(&lock) == EPERM);
    CHECK(pthread_cond_wait(&cond, &lock) == EPERM);
    CHECK(pthread_mutex_lock(&lock) == 0);
    if (type == PTHREAD_MUTEX_RECURSIVE) {
        CHECK(pthread_mutex_lock(&lock) == 0 && pthread_mutex_trylock(&lock) == 0);
        CHECK(pthread_mutex_unlock(&lock) == 0 && pthread_mutex_unlock(&lock) == 0);
    } else {
        CHECK(pthread_mutex_lock(&lock) == EDEADLK);
    }
    CHECK(pthread_mutex_destroy(&lock) == EBUSY);
    CHECK(pthread_create(&thread, NULL, stranger, NULL) == 0);
    do
        usleep(2000);
    while (!atomic_exchange(&probed, 0));
    CHECK(pthread_mutex_unlock(&lock) == 0 && pthread_join(thread, NULL) == 0);
    CHECK(pthread_mutex_destroy(&lock) == 0);
}

int main(void)
{
    exercise(PTHREAD_MUTEX_RECURSIVE, PTHREAD_PRIO_NONE);
    exercise(PTHREAD_MUTEX_ERRORCHECK, PTHREAD_PRIO_NONE);
    exercise(PTHREAD_MUTEX_RECURSIVE, PTHREAD_PRIO_INHERIT);
    exercise(PTHREAD_MUTEX_ERRORCHECK, PTHREAD_PRIO_INHERIT);
    puts("ok");
}
