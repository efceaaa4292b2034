// Turns the region's ticks into the trace's time, along a straight line between two readings of
// both clocks. Each sweep takes a new reading, so no error builds up over weeks.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "runtime/shared/wire/encoder.h"
#include "runtime/shared/wire/region.h"

struct clock_reading {
    uint64_t ticks, ns;
};

struct timebase {
    bool use_counter;
    uint64_t origin_ns;
    struct clock_reading from, to;
    uint64_t from_units;
    uint64_t units_per_tick; // Times 2^32.
};

// Time 0 is now. The counter is used only where allowed, and where the kernel trusts it too.
void timebase_start(struct timebase *timebase, bool allow_counter);
// The line now runs from the previous reading to this moment.
void timebase_advance(struct timebase *timebase);

// Ticks since the start of the line, negative for earlier ones. Only their low bits are looked at.
static inline int64_t timebase_offset(const struct timebase *timebase, uint64_t ticks)
{
    return (int64_t)((ticks - timebase->from.ticks) << HEAD_ARGUMENT_SHIFT) >> HEAD_ARGUMENT_SHIFT;
}

// In the encoder's units.
static inline uint64_t timebase_time(const struct timebase *timebase, uint64_t offset)
{
    return timebase->from_units +
           (uint64_t)((unsigned __int128)offset * timebase->units_per_tick >> 32);
}
