// A linked library whose constructor and destructor allocate and lock.
// Each stage frees the block that the stage before it left behind.
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/stress/check.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int *carried;

void stage(int expected)
{
    CHECK(pthread_mutex_lock(&lock) == 0);
    CHECK(pthread_mutex_trylock(&lock) == EBUSY);
    CHECK((carried ? *carried : 0) == expected);
    free(carried);
    carried = calloc(1, 1 << 20);
    CHECK(carried && *carried == 0);
    *carried = expected + 1;
    CHECK(pthread_mutex_unlock(&lock) == 0);
}

__attribute__((constructor)) static void construct(void)
{
    stage(1);
}

__attribute__((destructor)) static void destruct(void)
{
    stage(6);
    puts("ok");
}
