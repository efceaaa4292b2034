// A queue of whole records of any size, in a fixed buffer. A record may wrap around its end.
// One piece of memory cannot fragment, however long a flight recorder runs.
#pragma once

#include "runtime/shared/base/buffer.h"

struct record_ring {
    uint8_t *bytes;
    size_t capacity;
    size_t first, used;
};

// The room that a record of this size takes.
size_t record_ring_cost(size_t size);
static inline bool record_ring_has_room(const struct record_ring *ring, size_t cost)
{
    return cost <= ring->capacity - ring->used;
}
// There must be room.
void record_ring_push(struct record_ring *ring, const struct buffer *record);
// Replaces the contents of `record` by the oldest one, and leaves the buffer's bytes as they are:
// popping from a copy of the ring only reads it.
void record_ring_pop(struct record_ring *ring, struct buffer *record);
