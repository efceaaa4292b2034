// 64 threads each begin with a block so large that the allocator takes its own locks, and maps
// memory, before the thread has made any other call.
#include <pthread.h>
#include <stdlib.h>

#include "tests/stress/check.h"

enum { THREADS = 64 };
static pthread_barrier_t start;

static void *begin_large(void *arg)
{
    pthread_barrier_wait(&start);
    void *volatile block = malloc(4 << 20);
    CHECK(block);
    free(block);
    return arg;
}

int main(void)
{
    pthread_t threads[THREADS];
    CHECK(pthread_barrier_init(&start, NULL, THREADS) == 0);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, begin_large, NULL) == 0);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
}
