// Finds the live block that holds an address. Small blocks are found by trying each start that is
// possible. Large ones have an index, which is built at the first search: a trace without one pays
// nothing.
#pragma once

#include "runtime/shared/base/map.h"
#include "tools/model/heap/table.h"

enum { INTERIOR_LARGE_BYTES = 512 };

// A zeroed one is not built yet.
struct interior_index {
    bool built;
    uint64_t levels; // Bit n: a block of 2^n up to 2^(n+1) - 1 bytes has been added.
    struct map starts;
};

static inline bool interior_wants(const struct interior_index *index, uint64_t size)
{
    return size >= INTERIOR_LARGE_BYTES && index->built;
}

void interior_add(struct interior_index *index, const struct live_block *block);
void interior_remove(struct interior_index *index, const struct live_block *block);
struct live_block *interior_find(struct interior_index *index, const struct block_table *table,
                                 uint64_t address);
