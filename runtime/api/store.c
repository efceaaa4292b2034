#include "runtime/api/store.h"

#include <errno.h>
#include <string.h>

#include "runtime/pages.h"
#include "runtime/thread.h"

enum { SMALLEST_BLOCK = 16, SIZE_CLASSES = 19, SLAB_BYTES = 64 << 10, STORE_LIMIT = 64 << 20 };
enum { AWAITED = 1 << 30, PATIENCE_MS = 20 };

struct vacant_block {
    struct vacant_block *next;
};

static _Atomic uint32_t lock; // The holder's tid, perhaps with AWAITED.
static _Atomic bool is_abandoned;
static _Thread_local volatile bool has_lock;
static struct vacant_block *vacant[SIZE_CLASSES];
static size_t mapped_bytes;

// A fork may leave the child a lock without its holder. Locking in a fork handler would avoid
// that, but deadlock with a library whose own handler takes a lock that API callers hold.
static void wait_for_holder(uint32_t word)
{
    if (!(word & AWAITED) && !atomic_compare_exchange_strong(&lock, &word, word | AWAITED))
        return;
    word |= AWAITED;
    if (futex_wait(&lock, word, PATIENCE_MS) == -ETIMEDOUT &&
        SYSTEM_CALL(SYS_tgkill, SYSTEM_CALL(SYS_getpid), word - AWAITED, 0) == -ESRCH &&
        lock == word)
        is_abandoned = true;
}

bool store_lock(void)
{
    if (has_lock)
        return false;
    has_lock = true;
    uint32_t self = thread_tid(pthread_self());
    for (uint32_t word = 0; !is_abandoned; word = 0) {
        if (atomic_compare_exchange_strong(&lock, &word, self))
            return true;
        wait_for_holder(word);
    }
    has_lock = false;
    return false;
}

void store_unlock(void)
{
    if (atomic_exchange(&lock, 0) & AWAITED)
        futex_wake_all(&lock);
    has_lock = false;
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
