// Picks allocations in light mode. Sampled bytes are a Poisson process along each thread's stream
// of allocated bytes, so a block's chance depends on its size alone. Safe in a hook.
#pragma once

#include "runtime/thread.h"

// True if the block is certainly not sampled. Otherwise sampler_decide must follow.
ALWAYS_INLINE bool sampler_skips(size_t size)
{
    uint64_t left = this_thread.until_sample, bytes = size + !size;
    if (UNLIKELY(left < bytes))
        return false;
    this_thread.until_sample = left - bytes;
    return true;
}

bool sampler_decide(size_t size, const struct region_settings *settings);
