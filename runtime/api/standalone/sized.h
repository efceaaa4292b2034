// Reads the public structs that begin with their size, from callers of any version.
#pragma once

#include <errno.h>
#include <stddef.h>
#include <string.h>

#include "runtime/shared/base/compiler.h"

// Members that the caller lacks become zero. One that only the caller knows must be zero.
static inline int sized_read(void *own, size_t own_size, const void *given)
{
    enum { LARGEST_SIZE = 4096 };
    size_t size = given ? *(const size_t *)given : 0;
    if (size < sizeof size || size > LARGEST_SIZE)
        return -EINVAL;
    for (size_t offset = own_size; offset < size; offset++)
        if (((const char *)given)[offset])
            return -E2BIG;
    memset(own, 0, own_size);
    memcpy(own, given, LESSER(size, own_size));
    return 0;
}
