// The distribution of a set of durations or sizes, in bounded memory. A zeroed one is empty.
//
// Up to DISTRIBUTION_EXACT_LIMIT values are kept as they are, so their percentiles are exact. More
// go into buckets 1/32 of a power of two wide, of which only the range in use takes memory.
#pragma once

#include <stdint.h>

#include "runtime/shared/base/buffer.h"

enum { DISTRIBUTION_EXACT_LIMIT = 128, DISTRIBUTION_STEP_BITS = 5 };

struct distribution {
    uint64_t count, sum, least, most;
    uint64_t *slots;       // The values themselves while `bucket_count` is 0, else counts.
    uint32_t first_bucket; // The bucket of slots[0].
    uint32_t bucket_count;
};

// Adds `value` as if it had occurred `weight` times.
void distribution_add_weighted(struct distribution *distribution, uint64_t value, uint64_t weight);
void distribution_merge(struct distribution *into, const struct distribution *from);
void distribution_free(struct distribution *distribution);

// Interpolates between neighbouring ranks. `percent` is from 0 to 100. Both give 0 when empty.
uint64_t distribution_percentile(const struct distribution *distribution, double percent);
uint64_t distribution_mean(const struct distribution *distribution);
// How many values are less than `limit`, for the bars of a histogram. Exact at powers of two.
uint64_t distribution_count_below(const struct distribution *distribution, uint64_t limit);

void distribution_save(const struct distribution *distribution, struct buffer *out);
// Merges what was saved into `into`. Malformed input fails the cursor.
void distribution_load(struct distribution *into, struct cursor *cursor);

static inline uint32_t distribution_bucket(uint64_t value)
{
    unsigned top_bit = 63 - (unsigned)__builtin_clzll(value | 1U << DISTRIBUTION_STEP_BITS);
    unsigned shift = top_bit - DISTRIBUTION_STEP_BITS;
    return (shift << DISTRIBUTION_STEP_BITS) + (uint32_t)(value >> shift);
}

static inline void distribution_add(struct distribution *distribution, uint64_t value)
{
    uint32_t slot = distribution_bucket(value) - distribution->first_bucket;
    if (UNLIKELY(slot >= distribution->bucket_count)) {
        distribution_add_weighted(distribution, value, 1);
        return;
    }
    distribution->slots[slot]++;
    distribution->count++;
    distribution->sum += value;
    distribution->least = LESSER(distribution->least, value);
    distribution->most = GREATER(distribution->most, value);
}
