// Finds the shared objects that a watched program preloads.
#pragma once

#include <stdbool.h>

#include "tools/trace/failure.h"

// Puts holdup first in this process's LD_PRELOAD, then jemalloc if asked, then what was there.
bool libraries_preload(bool jemalloc, struct failure *failure);
// The path of libholdup.so, which the caller frees; or NULL.
char *libraries_find_own(struct failure *failure);
