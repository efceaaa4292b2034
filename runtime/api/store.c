#include "runtime/api/store.h"

#include <pthread.h>
#include <string.h>

#include "runtime/pages.h"

enum { SMALLEST_BLOCK = 16, SIZE_CLASSES = 19, SLAB_BYTES = 64 << 10, STORE_LIMIT = 64 << 20 };
enum { UNLOCKED, LOCKED, AWAITED, PATIENCE_MS = 100 };

struct vacant_block {
    struct vacant_block *next;
};

static _Atomic uint32_t lock;
static _Thread_local volatile bool has_lock, locked_for_fork;
static struct vacant_block *vacant[SIZE_CLASSES];
static size_t mapped_bytes;

bool store_lock(void)
{
    if (has_lock)
        return false;
    has_lock = true;
    uint32_t expected = UNLOCKED;
    if (!atomic_compare_exchange_strong(&lock, &expected, LOCKED))
        while (atomic_exchange(&lock, AWAITED) != UNLOCKED)
            futex_wait(&lock, AWAITED, PATIENCE_MS);
    return true;
}

void store_unlock(void)
{
    if (atomic_exchange(&lock, UNLOCKED) == AWAITED)
        futex_wake_all(&lock);
    has_lock = false;
}

static void lock_for_fork(void)
{
    locked_for_fork = store_lock();
}

static void unlock_after_fork(void)
{
    if (locked_for_fork)
        store_unlock();
}

// Early, so that the lock is free again when the other handlers of a child run.
__attribute__((constructor(101))) static void survive_forks(void)
{
    pthread_atfork(lock_for_fork, unlock_after_fork, unlock_after_fork);
}

static unsigned class_of(size_t size)
{
    unsigned class = 0;
    while (class < SIZE_CLASSES && (size_t)SMALLEST_BLOCK << class < size)
        class ++;
    return class;
}

void store_free(void *block, size_t size)
{
    struct vacant_block **list = &vacant[class_of(size)], *freed = block;
    freed->next = *list;
    *list = freed;
}

static void add_slab(size_t block_size)
{
    size_t size = GREATER(block_size, SLAB_BYTES);
    if (mapped_bytes + size > STORE_LIMIT)
        return;
    char *slab = pages_map(size);
    if (!slab)
        return;
    mapped_bytes += size;
    for (; size; size -= block_size)
        store_free(slab + size - block_size, block_size);
}

void *store_allocate(size_t size)
{
    unsigned class = class_of(size);
    if (class == SIZE_CLASSES)
        return NULL;
    if (!vacant[class])
        add_slab((size_t)SMALLEST_BLOCK << class);
    struct vacant_block *block = vacant[class];
    if (!block)
        return NULL;
    vacant[class] = block->next;
    return memset(block, 0, size);
}
