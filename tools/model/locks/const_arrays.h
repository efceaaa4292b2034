// Lets ARRAY_FOR_EACH walk an array that is a member of a const struct.
#pragma once

#include "runtime/base/array.h"

#undef ARRAY_FOR_EACH
#define ARRAY_FOR_EACH(item, array)                             \
    for (__typeof__((array)->items + 0)(item) = (array)->items; \
         (item) && (item) < (array)->items + (array)->count; (item)++)
