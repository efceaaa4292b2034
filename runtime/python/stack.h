// The calling thread's Python frames, as part of its stack. `state` is from interpreter_thread.
// Safe in a hook.
#pragma once

#include "runtime/thread.h"

// Tells these frames from all others, with no look at their names.
uint64_t python_stack_hash(struct thread_state *thread, uintptr_t state);

// Fills `scratch` as for a RECORD_STACK, but with the walker's frames still as addresses. Each
// Python frame follows the native one that runs it. Returns the count, which is 0 after a loss.
size_t python_stack_list(struct thread_state *thread, uintptr_t state);
