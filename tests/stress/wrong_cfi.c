// Hand-written assembly calls malloc under unwind data that is false in several ways, on the main
// stack, on a thread's and on a coroutine's.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "tests/stress/check.h"

#if defined(__x86_64__)
#define BODY "push %rbp\n mov %rsi,%rbp\n call malloc@PLT\n pop %rbp\n ret\n"
#define FRAME_POINTER "6"
#define RETURN_ADDRESS "16"
#define DEREFERENCE_FRAME_POINTER "0x76, 0, 0x06"
#elif defined(__aarch64__)
#define BODY "stp x29,x30,[sp,-16]!\n mov x29,x1\n bl malloc\n ldp x29,x30,[sp],16\n ret\n"
#define FRAME_POINTER "29"
#define RETURN_ADDRESS "30"
#define DEREFERENCE_FRAME_POINTER "0x8d, 0, 0x06"
#endif

// name(size, value) calls malloc(size) with the value in the frame pointer register.
#define LIAR(name, lie)                                                                    \
    void *name(size_t size, const void *value);                                            \
    __asm__(".text\n.type " #name ",%function\n" #name ":\n.cfi_startproc\n" lie "\n" BODY \
            ".cfi_endproc\n.size " #name ",.-" #name)

LIAR(huge_frame, ".cfi_def_cfa_offset 0x40000000");
LIAR(frame_past_the_guard, ".cfi_def_cfa_offset 0x6000");
LIAR(empty_frame, ".cfi_def_cfa_offset 0");
LIAR(wild_base, ".cfi_def_cfa " FRAME_POINTER ", 16");
LIAR(wild_return_slot, ".cfi_def_cfa_offset 16\n.cfi_offset " RETURN_ADDRESS ", 0x10000000");
LIAR(wild_expression, ".cfi_escape 0x0f, 3, " DEREFERENCE_FRAME_POINTER);

enum { STACK = 16384, GUARD = 65536 };
static char *guarded;

static void call_liars(void)
{
    void *(*const liars[])(size_t, const void *) = {
        huge_frame, frame_past_the_guard, empty_frame, wild_base, wild_return_slot, wild_expression,
    };
    const void *loop[2] = {loop, loop};
    const void *far_above = (void *)((size_t)loop + (1 << 22));
    const void *values[] = {NULL, (void *)-8, guarded + STACK, far_above, loop};
    for (size_t liar = 0; liar < sizeof liars / sizeof *liars; liar++)
        for (size_t value = 0; value < sizeof values / sizeof *values; value++)
            free(liars[liar](100, values[value]));
}

static void *work(void *arg)
{
    call_liars();
    return arg;
}

int main(void)
{
    ucontext_t caller, coroutine;
    pthread_t thread;
    guarded = mmap(NULL, STACK + GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(guarded != MAP_FAILED && mprotect(guarded, STACK, PROT_READ | PROT_WRITE) == 0);
    call_liars();
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0 && pthread_join(thread, NULL) == 0);
    CHECK(getcontext(&coroutine) == 0);
    coroutine.uc_stack = (stack_t){.ss_sp = guarded, .ss_size = STACK};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, call_liars, 0);
    CHECK(swapcontext(&caller, &coroutine) == 0);
    puts("ok");
}
