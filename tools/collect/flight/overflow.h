// Turns a recording whose file is running out of room into a flight recording.
//
// The ring's checkpoint has to be fed every event so far, which takes a minute for 2 GiB. So the
// file is read back a little with each new block, at a pace that ends just as the room does.
#pragma once

#include "tools/collect/flight/ring.h"

struct overflow;

struct overflow *overflow_create(struct writer *writer, uint64_t max_bytes,
                                 const struct recording_info *info);
void overflow_destroy(struct overflow *overflow);

// Writes a block to the file, or keeps it. True once all are in the ring: add no more then.
bool overflow_add(struct overflow *overflow, const struct block *block);
// Whether the file lacks blocks that were added.
bool overflow_has_begun(const struct overflow *overflow);
// Reads back the rest, and gives up the ring with its catalog.
struct ring *overflow_take_ring(struct overflow *overflow, struct catalog **catalog,
                                uint64_t *capacity);
