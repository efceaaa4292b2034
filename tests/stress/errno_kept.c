// Error paths allocate, lock and free before they report errno.
// Neither free nor a successful call may overwrite it.
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/stress/check.h"

#define KEEPS_ERRNO(call) (*error = EDOM, (call), CHECK(*error == EDOM))

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;

static void *work(void *arg)
{
    volatile int *error = &errno;
    for (int i = 0; i < 5000; i++) {
        void *volatile block;
        KEEPS_ERRNO(block = malloc(i % 100 ? 1000 : 1 << 20));
        KEEPS_ERRNO(block = realloc(block, 3000));
        KEEPS_ERRNO(free(block));
        KEEPS_ERRNO(block = calloc(10, 100));
        KEEPS_ERRNO(pthread_mutex_lock(&lock));
        KEEPS_ERRNO(free(block));
        KEEPS_ERRNO(pthread_mutex_unlock(&lock));
        KEEPS_ERRNO(pthread_rwlock_wrlock(&rwlock));
        KEEPS_ERRNO(pthread_rwlock_unlock(&rwlock));
    }
    return arg;
}

int main(void)
{
    pthread_t thread;
    CHECK(errno == 0);
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0);
    work(NULL);
    CHECK(pthread_join(thread, NULL) == 0);
    puts("ok");
}
