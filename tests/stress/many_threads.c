// A large pool keeps 500 threads alive at once, parked on one condition
// variable; a broadcast wakes them all to allocate and fight for one mutex.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/stress/churn.h"

enum { THREADS = 500 };
static pthread_cond_t start = PTHREAD_COND_INITIALIZER, full = PTHREAD_COND_INITIALIZER;
static int parked, started;

static void *work(void *arg)
{
    pthread_mutex_lock(&lock);
    if (++parked == THREADS)
        pthread_cond_signal(&full);
    while (!started)
        CHECK(pthread_cond_wait(&start, &lock) == 0);
    parked--;
    pthread_mutex_unlock(&lock);
    churn(100);
    return arg;
}

int main(void)
{
    static pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, work, NULL) == 0);
    pthread_mutex_lock(&lock);
    while (parked < THREADS)
        CHECK(pthread_cond_wait(&full, &lock) == 0);
    started = 1;
    pthread_cond_broadcast(&start);
    pthread_mutex_unlock(&lock);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    CHECK(parked == 0);
    puts("ok");
}
