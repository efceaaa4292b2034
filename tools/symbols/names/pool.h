// Keeps one copy of each string, so that equal strings have equal addresses. A zeroed pool is
// empty.
#pragma once

#include "runtime/shared/base/buffer.h"
#include "runtime/shared/base/map.h"

struct name_pool {
    struct map strings; // By hash; one that collides takes the next vacant key.
};

// The text ends at its first NUL. NULL for an empty one.
const char *name_pool_add(struct name_pool *pool, struct text text);
const char *name_pool_format(struct name_pool *pool, const char *format, ...) PRINTF_LIKE(2, 3);
void name_pool_free(struct name_pool *pool);
