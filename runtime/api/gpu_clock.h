// A GPU context ties its clock to the time of its event, so repeating the event moves the reading.
#pragma once

#include <stdint.h>

// What a clock that read `gpu_time` reads `elapsed_ns` later.
static inline uint64_t gpu_clock_after(uint64_t gpu_time, double period_ns, int64_t elapsed_ns)
{
    double ticks = period_ns > 0 ? (double)elapsed_ns / period_ns : 0;
    return ticks > -9e18 && ticks < 9e18 ? gpu_time + (uint64_t)(int64_t)ticks : gpu_time;
}
