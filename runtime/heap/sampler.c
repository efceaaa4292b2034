// All in integers: floating point would raise the program's exception flags, or trap.
#include "runtime/heap/sampler.h"

#include "runtime/shared/base/hash.h"
#include "runtime/shared/wire/clock.h"

enum { FRACTION_BITS = 24, LN_2_TIMES_2_TO_24 = 11629080 };

// -log2(bits / 2^64) in fixed point. Squaring the mantissa yields one binary digit at a time.
static uint64_t negative_logarithm(uint64_t bits)
{
    unsigned zeros = (unsigned)__builtin_clzll(bits | 1);
    uint64_t mantissa = (bits | 1) << zeros >> 32, fraction = 0;
    for (int digit = 0; digit < FRACTION_BITS; digit++) {
        mantissa *= mantissa;
        uint64_t carry = mantissa >> 63;
        fraction = fraction << 1 | carry;
        mantissa >>= 31 + carry;
    }
    return ((uint64_t)(zeros + 1) << FRACTION_BITS) - fraction;
}

// Whole bytes before the next sampled one.
static uint64_t draw_distance(uint64_t mean_bytes)
{
    this_thread.random += 0x9e3779b97f4a7c16U; // Even, so that the state stays odd and never 0.
    uint64_t logarithm = negative_logarithm(hash_word(hash_word(this_thread.random)));
    return (uint64_t)((unsigned __int128)(logarithm * LN_2_TIMES_2_TO_24) * mean_bytes >>
                      2 * FRACTION_BITS);
}

bool sampler_decide(size_t size, const struct region_settings *settings)
{
    if (!this_thread.random) {
        this_thread.random =
            hash_combine(clock_ticks(settings->use_counter), (uintptr_t)&this_thread) | 1;
        this_thread.until_sample = draw_distance(settings->sample_bytes);
        if (sampler_skips(size))
            return false;
    }
    this_thread.until_sample = draw_distance(settings->sample_bytes);
    return true;
}
