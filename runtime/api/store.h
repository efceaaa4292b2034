// Memory for what the API keeps between recordings, and the one lock that guards it. It comes from
// mmap and is bounded, so it is safe in a hook and in a signal handler.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

// `on_fork` runs under the lock when a process first takes it. `was_interrupted` says that the
// process was forked while another thread had the lock, and so has only some of that one's writes.
void store_start(void (*on_fork)(bool was_interrupted));

// A forked child has the writes after this only if it has all those before it.
static inline void store_keep_order(void)
{
    atomic_thread_fence(memory_order_release);
}

// False where this thread has the lock already, and so is in a signal handler, where its holder
// stands still, and where memory is gone. The caller then does without the store.
bool store_lock(void);
void store_unlock(void);

// Both need the lock. A block is zeroed; NULL where memory or the bound is used up.
void *store_allocate(size_t size);
void store_free(void *block, size_t size);
