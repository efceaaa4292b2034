// Light mode: where each thread last asked for a few locks, kept at the cost of some stores. It
// names a holder that has left the stack by a tail call of the unlock, or that never unlocks. Safe
// in a hook.
#pragma once

#include <string.h>

#include "runtime/thread.h"

enum { ACQUISITION_THREADS = 1024, ACQUISITIONS_OF_THREAD = 4, ACQUISITION_WORDS = 4 };

struct acquisition {
    _Alignas(64) _Atomic uintptr_t key;
    struct caller caller;
    uintptr_t words[ACQUISITION_WORDS]; // The top of the stack: enough to get out of a wrapper.
};

// Not thread-local, since waiters read the holder's, and a thread's own storage ends with it.
HIDDEN extern struct acquisition acquisitions[ACQUISITION_THREADS][ACQUISITIONS_OF_THREAD];

ALWAYS_INLINE uintptr_t acquisition_key(uint32_t tid, const void *lock)
{
    return (uintptr_t)lock ^ (uintptr_t)tid << 42;
}

// A search and not a hash, so that nested locks never push each other out by their addresses.
ALWAYS_INLINE unsigned acquisition_index(uint32_t tid, const void *lock, unsigned otherwise)
{
    for (unsigned index = 0; index < ACQUISITIONS_OF_THREAD; index++)
        if (atomic_load_explicit(&acquisitions[tid % ACQUISITION_THREADS][index].key,
                                 memory_order_relaxed) == acquisition_key(tid, lock))
            return index;
    return otherwise;
}

// Once this_thread.tid is known.
ALWAYS_INLINE void acquisition_keep(const void *lock, struct caller caller)
{
    uint32_t tid = this_thread.tid;
    unsigned index = acquisition_index(tid, lock, this_thread.next_acquisition);
    this_thread.next_acquisition = (index + 1) % ACQUISITIONS_OF_THREAD;
    struct acquisition *kept = &acquisitions[tid % ACQUISITION_THREADS][index];
    atomic_store_explicit(&kept->key, acquisition_key(tid, lock), memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    kept->caller = caller;
    // The next page may not be there.
    if (LIKELY(caller.sp % 4096 <= 4096 - sizeof kept->words))
        memcpy(kept->words, (const void *)caller.sp, sizeof kept->words);
    else
        for (size_t i = 0; i < ACQUISITION_WORDS; i++)
            kept->words[i] = caller.sp % 4096 + i * sizeof(uintptr_t) < 4096
                                 ? ((const uintptr_t *)caller.sp)[i]
                                 : 0;
}

// The stack of an unlock, with its innermost frames replaced by those that took the lock.
uint32_t acquisition_own_stack(struct thread_state *thread, const void *lock, struct caller caller);
// The one or two frames in which another thread took the lock; 0 where unknown.
uint32_t acquisition_stack_of(struct thread_state *thread, const void *lock, uint32_t holder);
