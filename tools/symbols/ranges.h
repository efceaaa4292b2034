// Finds the address ranges that hold an address. They may nest and overlap. A zeroed set is empty.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "runtime/shared/base/array.h"

struct range {
    uint64_t start, end;
    uint64_t reach; // The highest end of this range and of all before it.
    const void *value;
};

struct ranges {
    ARRAY(struct range) all;
    bool sorted;
};

// Ignores a range that is empty or wraps around.
void ranges_add(struct ranges *ranges, uint64_t start, uint64_t size, const void *value);
// Only for a loop over all that also finds, since finding sorts.
void ranges_sort(struct ranges *ranges);
// The range that holds the address and starts last; NULL if there is none.
const struct range *ranges_find(struct ranges *ranges, uint64_t address);
// The next one that holds it, after a ranges_find.
const struct range *ranges_find_next(const struct ranges *ranges, const struct range *previous,
                                     uint64_t address);
void ranges_free(struct ranges *ranges);
