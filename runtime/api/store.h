// Memory for what the API keeps between recordings, and the one lock that guards it. It comes from
// mmap and is bounded, so it is safe in a hook and in a signal handler.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// False where this thread has the lock already, and so is in a signal handler, and in a child that
// was forked while another thread had it. The caller then does without the store.
bool store_lock(void);
void store_unlock(void);

// Both need the lock. A block is zeroed; NULL where memory or the bound is used up.
void *store_allocate(size_t size);
void store_free(void *block, size_t size);
