#include "runtime/shared/base/record_ring.h"

#include <string.h>

static size_t wrapped(const struct record_ring *ring, size_t offset)
{
    return offset < ring->capacity ? offset : offset - ring->capacity;
}

size_t record_ring_cost(size_t size)
{
    uint8_t length[NUMBER_MAX_BYTES];
    return (size_t)(number_write(length, size) - length) + size;
}

static void append(struct record_ring *ring, const uint8_t *bytes, size_t size)
{
    size_t start = wrapped(ring, ring->first + ring->used);
    size_t before_end = LESSER(size, ring->capacity - start);
    memcpy(ring->bytes + start, bytes, before_end);
    if (size > before_end)
        memcpy(ring->bytes, bytes + before_end, size - before_end);
    ring->used += size;
}

void record_ring_push(struct record_ring *ring, const struct buffer *record)
{
    uint8_t length[NUMBER_MAX_BYTES];
    append(ring, length, (size_t)(number_write(length, record->size) - length));
    append(ring, record->bytes, record->size);
}

static void skip(struct record_ring *ring, size_t size)
{
    ring->first = wrapped(ring, ring->first + size);
    ring->used -= size;
}

void record_ring_pop(struct record_ring *ring, struct buffer *record)
{
    size_t size = 0;
    for (unsigned shift = 0, byte = 0x80; byte >= 0x80 && ring->used && shift < 64; shift += 7) {
        byte = ring->bytes[ring->first];
        size |= (size_t)(byte & 0x7f) << shift;
        skip(ring, 1);
    }
    size = LESSER(size, ring->used);
    size_t before_end = LESSER(size, ring->capacity - ring->first);
    record->size = 0;
    buffer_append(record, ring->bytes + ring->first, before_end);
    buffer_append(record, ring->bytes, size - before_end);
    skip(ring, size);
}
