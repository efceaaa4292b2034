// A recursive parser descends 10,000 frames, allocating and locking on the way
// down and freeing on the way back.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/stress/check.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

__attribute__((noinline)) static long descend(int depth)
{
    if (depth == 0)
        return 0;
    int *volatile node = malloc(1000);
    CHECK(node && pthread_mutex_lock(&lock) == 0);
    *node = depth;
    CHECK(pthread_mutex_unlock(&lock) == 0);
    long sum = descend(depth - 1);
    sum += *node;
    free(node);
    return sum;
}

int main(void)
{
    CHECK(descend(10000) == 10000L * 10001 / 2);
    puts("ok");
}
