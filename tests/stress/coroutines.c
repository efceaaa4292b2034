// Coroutines allocate and lock on small stacks of their own, between guard
// pages, and a scheduler resumes them first on one thread and then on another.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "tests/stress/churn.h"

enum { TASKS = 16, STACK = 16384, GUARD = 65536 };
static ucontext_t scheduler, tasks[TASKS];
static int steps;

static void task(int id)
{
    for (;;) {
        churn(100);
        steps++;
        CHECK(swapcontext(&tasks[id], &scheduler) == 0);
    }
}

static void *schedule(void *arg)
{
    for (int i = 0; i < 10 * TASKS; i++)
        CHECK(swapcontext(&scheduler, &tasks[i % TASKS]) == 0);
    return arg;
}

static void create(int id)
{
    char *area = mmap(NULL, STACK + 2 * GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(area != MAP_FAILED && mprotect(area + GUARD, STACK, PROT_READ | PROT_WRITE) == 0);
    CHECK(getcontext(&tasks[id]) == 0);
    tasks[id].uc_stack = (stack_t){.ss_sp = area + GUARD, .ss_size = STACK};
    makecontext(&tasks[id], (void (*)(void))task, 1, id);
}

int main(void)
{
    pthread_t thread;
    for (int id = 0; id < TASKS; id++)
        create(id);
    schedule(NULL);
    CHECK(pthread_create(&thread, NULL, schedule, NULL) == 0 && pthread_join(thread, NULL) == 0);
    CHECK(steps == 20 * TASKS);
    puts("ok");
}
