// Allocates 1001 bytes through two inlined calls, with another inlined call right behind it, and
// 1002 bytes through a wrapper. It also locks a global mutex. Tests find lines by their marks.
#include <pthread.h>
#include <stdlib.h>

void *volatile kept;
volatile int counter;

static struct {
    long entries[4];
    pthread_mutex_t mutex;
} table = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static inline __attribute__((always_inline)) void *inner(size_t size)
{
    return malloc(size); // mark: inner
}

static inline __attribute__((always_inline)) void *middle(size_t size)
{
    return inner(size); // mark: middle
}

static inline __attribute__((always_inline)) void neighbour(void *block)
{
    kept = block;
    counter++;
}

static __attribute__((noinline)) void outer(void)
{
    void *block = middle(1001); // mark: outer
    neighbour(block);
}

// Exported under -rdynamic, and so the name that a careless reader gives to its neighbours.
__attribute__((noinline)) void house_alloc(size_t size)
{
    kept = malloc(size);
}

static __attribute__((noinline)) void user_of_house_alloc(void)
{
    house_alloc(1002);
    counter++;
}

int main(void)
{
    pthread_mutex_lock(&table.mutex);
    outer(); // mark: main
    user_of_house_alloc();
    pthread_mutex_unlock(&table.mutex);
    return 0;
}
