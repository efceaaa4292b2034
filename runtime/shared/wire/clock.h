// The clock of the shared region. Safe in a hook.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "runtime/shared/base/system_call.h"

static inline uint64_t clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

// For the collector, where a preloaded library such as libfaketime may have replaced the above.
static inline uint64_t kernel_clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    SYSTEM_CALL(SYS_clock_gettime, clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

// The counter is read without a fence, which would double its cost. It may so run a little early,
// and readers resolve the near-ties that follow from that.
ALWAYS_INLINE uint64_t clock_ticks(bool use_counter)
{
#if defined(__x86_64__)
    if (LIKELY(use_counter))
        return __builtin_ia32_rdtsc();
#endif
    (void)use_counter;
    return clock_ns(CLOCK_MONOTONIC);
}

// For the drain.
static inline uint64_t clock_ticks_fenced(bool use_counter)
{
#if defined(__x86_64__)
    if (use_counter) {
        __builtin_ia32_lfence();
        uint64_t ticks = __builtin_ia32_rdtsc();
        __builtin_ia32_lfence();
        return ticks;
    }
#endif
    (void)use_counter;
    return kernel_clock_ns(CLOCK_MONOTONIC);
}
