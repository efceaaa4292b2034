// The first thread's first recorded call is on a coroutine's stack, which is then unmapped. Mapped
// this early, the stack lies just below the thread's control block.
#include <holdup.h>

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "tests/stress/check.h"

enum { STACK_BYTES = 256 << 10 };

static struct holdup_options options = {.size = sizeof options, .path = "/dev/null"};
static void *volatile block;

static void run_coroutine(void)
{
    CHECK(holdup_start(&options) == 0);
    free(block = malloc(1));
}

int main(void)
{
    static ucontext_t caller, coroutine;
    void *stack =
        mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(stack != MAP_FAILED && getcontext(&coroutine) == 0);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, run_coroutine, 0);
    CHECK(swapcontext(&caller, &coroutine) == 0 && munmap(stack, STACK_BYTES) == 0);
    free(block = malloc(1));
    puts("ok");
}
