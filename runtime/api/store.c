#include "runtime/api/store.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

#include "runtime/pages.h"

enum { SMALLEST_BLOCK = 16, SIZE_CLASSES = 19, SLAB_BYTES = 64 << 10, STORE_LIMIT = 64 << 20 };
enum { FREE, HELD, AWAITED };
enum { PATIENCE_MS = 250 };

struct vacant_block {
    struct vacant_block *next;
};

// Zero again in a forked child, which has none of the threads that held the lock or waited for it.
// Locking in a fork handler would miss raw clones, and deadlock with a library whose own handler
// takes a lock that API callers hold.
struct process_state {
    _Atomic uint32_t lock;
    _Atomic bool is_stalled; // A wait for the lock was in vain, and it has not been free since.
    bool has_been_locked;
};

static struct process_state *_Atomic process_state;
static void (*after_fork)(bool was_interrupted);
static volatile bool is_in_use;
static _Thread_local volatile bool has_lock;
static struct vacant_block *vacant[SIZE_CLASSES];
static size_t mapped_bytes;

// The first call may come before the constructor.
static struct process_state *find_process_state(void)
{
    struct process_state *known = process_state, *made = known ? NULL : pages_map(sizeof *made);
    if (!made)
        return known;
    SYSTEM_CALL(SYS_madvise, made, sizeof *made, MADV_WIPEONFORK);
    if (atomic_compare_exchange_strong(&process_state, &known, made))
        return made;
    pages_unmap(made, sizeof *made);
    return known;
}

// qemu-user wipes nothing.
static void wipe_process_state(void)
{
    struct process_state *state = process_state;
    if (state && (state->lock || state->has_been_locked))
        *state = (struct process_state){0};
}

void store_start(void (*on_fork)(bool was_interrupted))
{
    after_fork = on_fork;
    find_process_state();
    pthread_atfork(NULL, NULL, wipe_process_state);
}

// A signal may have parked the holder until this thread is done, or made it jump away for good.
static bool acquire(struct process_state *state)
{
    uint32_t word = FREE;
    if (!atomic_compare_exchange_strong(&state->lock, &word, HELD))
        while (atomic_exchange(&state->lock, AWAITED) != FREE) {
            if (state->is_stalled)
                return false;
            if (futex_wait(&state->lock, AWAITED, PATIENCE_MS) == -ETIMEDOUT)
                state->is_stalled = true;
        }
    if (state->is_stalled)
        state->is_stalled = false;
    return true;
}

bool store_lock(void)
{
    struct process_state *state = has_lock ? NULL : find_process_state();
    if (!state)
        return false;
    has_lock = true;
    if (!acquire(state)) {
        has_lock = false;
        return false;
    }
    bool was_interrupted = is_in_use;
    is_in_use = true;
    store_keep_order();
    if (!state->has_been_locked && after_fork)
        after_fork(was_interrupted);
    state->has_been_locked = true;
    return true;
}

void store_unlock(void)
{
    store_keep_order();
    is_in_use = false;
    if (atomic_exchange(&process_state->lock, FREE) == AWAITED)
        futex_wake_all(&process_state->lock);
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
    store_keep_order();
    freed->next = *list;
    store_keep_order();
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
    store_keep_order();
    return memset(block, 0, size);
}
