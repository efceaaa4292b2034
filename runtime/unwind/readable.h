// Tells whether a word can be read, so that false unwind data cannot crash the program.
// Safe in a hook: the only system call is futex, which fails on an address that is not readable.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "runtime/shared/base/compiler.h"

enum { PROBED_PAGES = 128 };

// One thread's knowledge. All zero means none.
struct readable {
    uintptr_t stack_low, stack_size; // The part of its own stack that it has been seen to reach.
    uintptr_t stack_floor;           // Where that stack ends, or a guard page was found.
    uintptr_t pages[PROBED_PAGES];   // Of other stacks: coroutines' and signal handlers'.
};

// On the process's first thread.
void readable_start(void);
// With the thread's own storage. Empty for the first thread, or where unknown.
struct stack_extent {
    uintptr_t start, size;
} readable_own_stack(void);
bool readable_probe(uintptr_t address);
bool readable_learn(struct readable *readable, uintptr_t address);
void readable_forget(struct readable *readable, uintptr_t start, uintptr_t size);

// The address is a multiple of the word size.
ALWAYS_INLINE bool readable_word(struct readable *readable, uintptr_t address)
{
    return LIKELY(address - readable->stack_low < readable->stack_size) ||
           readable_learn(readable, address);
}
