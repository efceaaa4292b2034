// An exact set of block addresses, shared by all threads without a lock. In light mode it holds the
// sampled blocks; in exact mode, holdup's own. Safe in a hook.
//
// Only a block's owner adds or removes its address, so no two threads ever race on the same one.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "runtime/shared/base/compiler.h"

enum { ADDRESS_SET_BUCKETS = 1 << 16 };

HIDDEN extern _Atomic uint16_t address_set_counts[ADDRESS_SET_BUCKETS];

// Neighbours share cache lines here as they do in the heap.
ALWAYS_INLINE unsigned address_set_bucket(uintptr_t address)
{
    return (unsigned)((address >> 4) + (address >> 20) * 2053) % ADDRESS_SET_BUCKETS;
}

ALWAYS_INLINE bool address_set_may_hold(uintptr_t address)
{
    return atomic_load_explicit(&address_set_counts[address_set_bucket(address)],
                                memory_order_relaxed);
}

// False if there is no memory.
bool address_set_add(uintptr_t address);
// False if it was not there.
bool address_set_remove(uintptr_t address);
void address_set_clear(void);
