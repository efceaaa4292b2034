// What any source of names says about one return address. The strings are a name_pool's.
#pragma once

#include <stdint.h>

#include "runtime/shared/base/array.h"

enum { MAX_INLINE_DEPTH = 256 };

struct source_frame {
    const char *function, *file; // NULL where unknown.
    uint32_t line;
};

// Innermost first: each frame is inlined into the next. Empty where nothing is known.
typedef ARRAY(struct source_frame) source_chain;
