// A thread-per-connection server has 5,000 threads alive at once, each of which has worked a little
// and now sleeps.
#include <stdio.h>

#include "tests/stress/churn.h"

enum { THREADS = 5000 };
static pthread_barrier_t all_started;

static void *serve(void *arg)
{
    churn(2);
    pthread_barrier_wait(&all_started);
    churn(2);
    return arg;
}

int main(void)
{
    static pthread_t threads[THREADS];
    pthread_attr_t attr;
    CHECK(pthread_attr_init(&attr) == 0 && pthread_attr_setstacksize(&attr, 128 << 10) == 0);
    CHECK(pthread_barrier_init(&all_started, NULL, THREADS) == 0);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], &attr, serve, NULL) == 0);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    puts("ok");
}
