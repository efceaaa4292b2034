// A worker with a cancellation pending finishes its current job first:
// malloc, free and mutex calls are not cancellation points.
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/stress/churn.h"

static atomic_int requested, finished;

static void *work(void *arg)
{
    while (!requested)
        sched_yield();
    churn(20000);
    finished = 1;
    pthread_testcancel();
    return arg;
}

int main(void)
{
    pthread_t thread;
    void *result;
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0);
    CHECK(pthread_cancel(thread) == 0);
    requested = 1;
    CHECK(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
    CHECK(finished);
    churn(100);
    puts("ok");
}
