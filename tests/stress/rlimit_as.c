// A service sets aside its heap and its stacks, and then forbids itself any more address space.
// Threads and children that start after that work within what is there.
#include <malloc.h>
#include <stdio.h>
#include <sys/resource.h>

#include "tests/stress/churn.h"

enum { THREADS = 8, STACK = 256 << 10 };
static _Alignas(4096) char stacks[THREADS][STACK];

static void *work(void *arg)
{
    churn(2000);
    return arg;
}

static void run_threads(void)
{
    pthread_t threads[THREADS];
    pthread_attr_t attr;
    CHECK(pthread_attr_init(&attr) == 0);
    for (int i = 0; i < THREADS; i++) {
        CHECK(pthread_attr_setstack(&attr, stacks[i], STACK) == 0);
        CHECK(pthread_create(&threads[i], &attr, work, NULL) == 0);
    }
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
}

int main(void)
{
    CHECK(mallopt(M_ARENA_MAX, 1) && mallopt(M_TOP_PAD, 8 << 20));
    CHECK(mallopt(M_TRIM_THRESHOLD, 64 << 20));
    churn(1);
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){0, 0}) == 0);
    run_threads();
    pid_t child = fork();
    churn(2000);
    if (child == 0)
        _exit(0);
    check_success_of(child);
    puts("ok");
}
