// A thread runs on a stack that the program gave it, with no guard page. A coroutine's stack lies
// just below, and becomes unreadable when the coroutine has ended.
#include <stdio.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "tests/stress/churn.h"

enum { STACK = 256 << 10 };

static void task(void)
{
    churn(100);
}

static void *work(void *lower_stack)
{
    ucontext_t own, coroutine;
    CHECK(getcontext(&coroutine) == 0);
    coroutine.uc_stack = (stack_t){.ss_sp = lower_stack, .ss_size = STACK};
    coroutine.uc_link = &own;
    makecontext(&coroutine, task, 0);
    CHECK(swapcontext(&own, &coroutine) == 0);
    CHECK(mprotect(lower_stack, STACK, PROT_NONE) == 0);
    churn(100);
    return NULL;
}

int main(void)
{
    char *stacks =
        mmap(NULL, STACK + STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_attr_t attributes;
    pthread_t thread;
    CHECK(stacks != MAP_FAILED && pthread_attr_init(&attributes) == 0);
    CHECK(pthread_attr_setstack(&attributes, stacks + STACK, STACK) == 0);
    CHECK(pthread_create(&thread, &attributes, work, stacks) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
    puts("ok");
}
