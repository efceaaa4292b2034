// A small known answer for builds and installations: each of two threads churns 1,000 blocks under
// a mutex, and then leak_blocks leaks 7 blocks of 1,000 bytes.
#include <stdio.h>

#include "tests/stress/churn.h"

static void *volatile leaked;

__attribute__((noinline)) static void leak_blocks(void)
{
    for (int i = 0; i < 7; i++)
        leaked = malloc(1000);
}

static void *work(void *arg)
{
    churn(1000);
    return arg;
}

int main(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0);
    work(NULL);
    CHECK(pthread_join(thread, NULL) == 0);
    leak_blocks();
    puts("ok");
}
