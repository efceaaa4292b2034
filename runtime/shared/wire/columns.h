// The layout of a BLOCK_EVENTS, as far as the encoder and the decoder share it.
//
// The block begins with numbers: start time, length of the span, time unit (all in nanoseconds),
// events, lanes, and then each lane's column sizes. The bytes follow column by column, each with
// all lanes in turn, so that like stands beside like. A lane is one writer's events, in order.
#pragma once

#include <stdint.h>

#include "runtime/shared/wire/event.h"

enum column {
    COLUMN_KIND,      // The type, then the detail if KIND_NEW_DETAIL.
    COLUMN_TIME,      // Units since the lane's previous event: one byte, or an escape.
    COLUMN_TIME_REST, // What the escapes leave out.
    COLUMN_ID,        // Stacks, names, locations and modules.
    COLUMN_NUMBER,    // All other numbers, and texts.
    COLUMN_SLOT,      // An address's place in the lane's table of recent ones, or SLOT_MISS.
    COLUMN_ADDRESS,   // For a miss: the distance from the previous miss of the same class.
    COLUMN_COUNT,
};

enum {
    KIND_NEW_DETAIL = 0x80, // Otherwise the detail is that of the lane's last event of this type.
    KIND_THREAD = 0x7f,     // No event: the lane's process and thread, as two numbers.
    TIME_TWO_BYTES = 224,   // From here on the byte holds the high bits, and the rest one more.
    TIME_NUMBER = 255,      // The rest is a whole number.
    TIME_TWO_BYTE_LIMIT = TIME_TWO_BYTES + (TIME_NUMBER - TIME_TWO_BYTES) * 256,
    SLOT_MISS = 255,
    ADDRESS_CLASSES = 64,
    MAX_LANES = 1 << 15,
};

// What both sides remember of a lane. It is all zero at the start of each block.
struct lane_history {
    uint8_t details[EVENT_TYPE_LIMIT];
    uint64_t recent[SLOT_MISS];
    uint64_t missed[ADDRESS_CLASSES];
};

static inline unsigned address_slot(uint64_t address)
{
    return (unsigned)((address * 0x9e3779b97f4a7c15U >> 32) * SLOT_MISS >> 32);
}

// Allocators keep blocks of one size together, so the field before an address predicts it.
static inline unsigned address_class(unsigned type, uint64_t previous_field)
{
    return (unsigned)((type + previous_field * 8) * 0x9e3779b97f4a7c15U >> 58);
}

// Aligned addresses differ by multiples of 8: the rotation drops those zeros and loses nothing.
static inline uint64_t distance_encode(uint64_t distance)
{
    uint64_t steps = zigzag_encode((int64_t)distance >> 3);
    return steps | distance << 61;
}

static inline uint64_t distance_decode(uint64_t number)
{
    return (uint64_t)zigzag_decode(number & UINT64_MAX >> 3) << 3 | number >> 61;
}
