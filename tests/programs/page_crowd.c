// More holds, zones and allocation sites than a page can list, with one long hold and one leak
// hidden among them.
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include <holdup.h>

enum { HOLDS = 100000, PATH_BITS = 12 };

static pthread_mutex_t busy_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t slow_lock = PTHREAD_MUTEX_INITIALIZER;
static void *volatile block;
static volatile int turns;

static void branch(unsigned path, int bits);

__attribute__((noipa)) static void turn(unsigned path, int bits)
{
    branch(path, bits);
    turns++;
}

// Each path is a call stack of its own, in a flame graph too.
__attribute__((noipa)) static void branch(unsigned path, int bits)
{
    if (!bits) {
        block = malloc(16);
#ifndef LEAKS
        free(block);
#endif
    } else {
        (path & 1 ? turn : branch)(path >> 1, bits - 1);
        turns--;
    }
}

__attribute__((noipa)) static void rare_leak(void)
{
    block = malloc(5);
}

int main(void)
{
    for (unsigned path = 0; path < 1 << PATH_BITS; path++)
        branch(path, PATH_BITS);
    rare_leak();
    for (int round = 0; round < HOLDS; round++) {
        HOLDUP_ZONE("round");
        pthread_mutex_t *lock = round == HOLDS / 2 ? &slow_lock : &busy_lock;
        pthread_mutex_lock(lock);
        if (lock == &slow_lock)
            usleep(20000);
        pthread_mutex_unlock(lock);
    }
    return 0;
}
