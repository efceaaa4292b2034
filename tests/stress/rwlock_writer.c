// A cache uses a writer-preferring rwlock so that updates cannot starve:
// once a writer waits, later readers queue behind it.
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/stress/check.h"

static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static atomic_int refused;
static int version;

static void *writer(void *arg)
{
    CHECK(pthread_rwlock_trywrlock(&rwlock) == EBUSY);
    CHECK(pthread_rwlock_wrlock(&rwlock) == 0);
    CHECK(pthread_rwlock_wrlock(&rwlock) == EDEADLK && pthread_rwlock_rdlock(&rwlock) == EDEADLK);
    version = 1;
    CHECK(pthread_rwlock_unlock(&rwlock) == 0);
    return arg;
}

static void *late_reader(void *arg)
{
    for (int tries = 0; pthread_rwlock_tryrdlock(&rwlock) == 0; tries++) {
        CHECK(pthread_rwlock_unlock(&rwlock) == 0 && tries < 2000);
        usleep(1000);
    }
    refused = 1;
    CHECK(pthread_rwlock_rdlock(&rwlock) == 0 && version == 1);
    CHECK(pthread_rwlock_unlock(&rwlock) == 0);
    return arg;
}

int main(void)
{
    pthread_t writing, reading;
    CHECK(pthread_rwlock_rdlock(&rwlock) == 0);
    CHECK(pthread_create(&writing, NULL, writer, NULL) == 0);
    CHECK(pthread_create(&reading, NULL, late_reader, NULL) == 0);
    while (!refused)
        usleep(1000);
    usleep(20000);
    CHECK(version == 0 && pthread_rwlock_unlock(&rwlock) == 0);
    CHECK(pthread_join(writing, NULL) == 0 && pthread_join(reading, NULL) == 0);
    puts("ok");
}
