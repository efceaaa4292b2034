// The collector's own time, for its timers.
#pragma once

#include <stdint.h>

#include "runtime/shared/wire/clock.h"

#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)

static inline uint64_t clock_now(void)
{
    return kernel_clock_ns(CLOCK_MONOTONIC);
}

static inline uint64_t processor_time(void)
{
    return kernel_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}
