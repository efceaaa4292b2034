// Frugal programs give their threads PTHREAD_STACK_MIN bytes of stack and use
// part of it for buffers, which leaves a few kilobytes for malloc and locks.
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/stress/churn.h"

static void *work(void *arg)
{
    volatile char buffer[6 * 1024];
    for (size_t i = 0; i < sizeof buffer; i++)
        buffer[i] = 7;
    churn(2000);
    CHECK(buffer[0] == 7);
    return arg;
}

int main(void)
{
    pthread_attr_t attr;
    pthread_t threads[4];
    churn(1); // Lazy symbol binding needs a roomy stack.
    CHECK(pthread_attr_init(&attr) == 0);
    CHECK(pthread_attr_setstacksize(&attr, PTHREAD_STACK_MIN) == 0);
    for (int i = 0; i < 4; i++)
        CHECK(pthread_create(&threads[i], &attr, work, NULL) == 0);
    for (int i = 0; i < 4; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    puts("ok");
}
