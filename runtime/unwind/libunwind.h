// The second unwinder. Unlike the fast one it takes the loader's lock and may allocate.
#pragma once

#include <stdbool.h>

#include "runtime/unwind/walk.h"

// Only from the constructor, with the thread's hooks silenced. False if it is not installed.
bool libunwind_load(void);
// As walk_stack, or 0 where it is not loaded, or did not find the caller. `scratch` holds max_depth
// plus LIBUNWIND_OWN_FRAMES addresses.
uint64_t libunwind_walk(struct walker *walker, uintptr_t caller, void **scratch);

enum { LIBUNWIND_OWN_FRAMES = 16 };
