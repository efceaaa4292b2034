// As many threads as the argument says share two million pairs of malloc and free, all at once.
#include <pthread.h>
#include <stdlib.h>

#include "tests/stress/check.h"

enum { PAIRS = 2100000, MOST_THREADS = 7000, STACK_BYTES = 128 << 10 };

static pthread_barrier_t start;
static unsigned threads;

static void *work(void *unused)
{
    pthread_barrier_wait(&start);
    for (unsigned i = 0; i < PAIRS / threads; i++) {
        void *volatile block = malloc(32);
        free(block);
    }
    return unused;
}

int main(int count, char **arguments)
{
    static pthread_t ids[MOST_THREADS];
    pthread_attr_t attributes;
    threads = (unsigned)strtoul(arguments[count - 1], NULL, 10);
    CHECK(pthread_attr_init(&attributes) == 0);
    CHECK(pthread_attr_setstacksize(&attributes, STACK_BYTES) == 0);
    CHECK(pthread_barrier_init(&start, NULL, threads) == 0);
    for (unsigned i = 0; i < threads; i++)
        CHECK(pthread_create(&ids[i], &attributes, work, NULL) == 0);
    for (unsigned i = 0; i < threads; i++)
        CHECK(pthread_join(ids[i], NULL) == 0);
}
