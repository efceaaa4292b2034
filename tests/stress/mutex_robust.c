// Databases use robust mutexes to survive a dead owner. EOWNERDEAD hands over
// the lock; if nobody repairs it, every later lock gives ENOTRECOVERABLE.
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/stress/check.h"

static pthread_mutex_t lock;

static void *lock_and_end(void *arg)
{
    CHECK(pthread_mutex_lock(&lock) == 0);
    return arg;
}

static void abandon(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, lock_and_end, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
}

int main(void)
{
    pthread_mutexattr_t attr;
    CHECK(pthread_mutexattr_init(&attr) == 0);
    CHECK(pthread_mutexattr_setrobust(&attr, PTHREAD_MUTEX_ROBUST) == 0);
    CHECK(pthread_mutex_init(&lock, &attr) == 0);

    abandon();
    CHECK(pthread_mutex_lock(&lock) == EOWNERDEAD);
    CHECK(pthread_mutex_consistent(&lock) == 0 && pthread_mutex_unlock(&lock) == 0);
    abandon();
    CHECK(pthread_mutex_trylock(&lock) == EOWNERDEAD);
    CHECK(pthread_mutex_consistent(&lock) == 0 && pthread_mutex_unlock(&lock) == 0);

    abandon();
    CHECK(pthread_mutex_lock(&lock) == EOWNERDEAD && pthread_mutex_unlock(&lock) == 0);
    CHECK(pthread_mutex_lock(&lock) == ENOTRECOVERABLE);
    CHECK(pthread_mutex_lock(&lock) == ENOTRECOVERABLE);
    puts("ok");
}
