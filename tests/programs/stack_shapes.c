// Allocates from stacks of every shape that the unwinder has a rule for, each with a size of its
// own, and often enough that a stack is found by a walk, by the previous stack and by a memo.
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>

#if defined(__clang__)
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif

enum { ROUNDS = 3000, DEEP = 100 };

static void *volatile block;
static volatile int sink;

FRAME static void leaf(size_t size)
{
    block = malloc(size);
    free(block);
    sink++;
}

// The same frame size under two names, so that only the return addresses tell the stacks apart.
FRAME static void twin_left(void (*next)(size_t), size_t size)
{
    next(size);
    sink++;
}

FRAME static void twin_right(void (*next)(size_t), size_t size)
{
    next(size);
    sink++;
}

FRAME static void middle(size_t size)
{
    leaf(size);
    sink++;
}

FRAME static void inner_alloca(size_t bytes)
{
    char *volatile room = alloca(bytes);
    room[0] = 0;
    leaf(103);
    sink++;
}

// Two allocas with a constant sum put the leaf at one address, over frames that have moved.
FRAME static void outer_alloca(size_t bytes)
{
    char *volatile room = alloca(bytes);
    room[0] = 0;
    inner_alloca(2048 - bytes);
    sink++;
}

// A realigned stack with an alloca gets its frame base from an expression.
FRAME static void realigned(size_t bytes)
{
    _Alignas(128) volatile char aligned[128];
    char *volatile room = alloca(bytes);
    aligned[0] = room[0] = 0;
    leaf(104);
    sink += aligned[0];
}

FRAME static void handler(int signal_number)
{
    leaf(105);
    sink += signal_number;
}

FRAME static void signalled(void)
{
    pthread_kill(pthread_self(), SIGUSR1);
    sink++;
}

FRAME static void recurse(int depth)
{
    if (depth)
        recurse(depth - 1);
    else
        leaf(106);
    sink++;
}

FRAME static void *work(void *unused)
{
    for (unsigned round = 0, random = 1; round < ROUNDS; round++) {
        random = random * 1664525 + 1013904223;
        bool left_first = random >> 31;
        (left_first ? twin_left : twin_right)(middle, left_first ? 101 : 102);
        (left_first ? twin_right : twin_left)(middle, left_first ? 102 : 101);
        outer_alloca(64 + (size_t)(random >> 28) * 64);
        realigned(16 + (size_t)(random >> 24));
        signalled();
        recurse(DEEP);
    }
    return unused;
}

int main(void)
{
    pthread_t thread;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler}, NULL);
    work(NULL);
    return pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL);
}
