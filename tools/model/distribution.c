#include "tools/model/distribution.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/shared/base/memory.h"

enum {
    STEPS = 1 << DISTRIBUTION_STEP_BITS,
    BUCKET_LIMIT = (64 - DISTRIBUTION_STEP_BITS + 1) * STEPS,
};

static uint64_t bucket_start(uint32_t bucket)
{
    if (bucket < 2 * STEPS)
        return bucket;
    return (uint64_t)(STEPS + bucket % STEPS) << (bucket / STEPS - 1);
}

static uint64_t bucket_last(uint32_t bucket)
{
    return bucket + 1 == BUCKET_LIMIT ? UINT64_MAX : bucket_start(bucket + 1) - 1;
}

// The range grows by whole powers of two, so that it seldom has to.
static void count_in_bucket(struct distribution *distribution, uint32_t bucket, uint64_t weight)
{
    uint32_t old_first = distribution->first_bucket, old_count = distribution->bucket_count;
    if (bucket - old_first >= old_count) {
        uint32_t first = bucket / STEPS * STEPS, end = first + STEPS;
        if (old_count) {
            first = LESSER(first, old_first);
            end = GREATER(end, old_first + old_count);
        }
        uint64_t *slots = memory_zeroed(end - first, sizeof *slots);
        if (old_count)
            memcpy(slots + (old_first - first), distribution->slots, old_count * sizeof *slots);
        free(distribution->slots);
        distribution->slots = slots;
        distribution->first_bucket = first;
        distribution->bucket_count = end - first;
    }
    distribution->slots[bucket - distribution->first_bucket] += weight;
}

static void switch_to_buckets(struct distribution *distribution)
{
    if (distribution->bucket_count)
        return;
    uint64_t *values = distribution->slots;
    distribution->slots = NULL;
    for (uint64_t index = 0; index < distribution->count; index++)
        count_in_bucket(distribution, distribution_bucket(values[index]), 1);
    free(values);
}

// The values stay sorted, in a block that doubles.
static void insert_value(struct distribution *distribution, uint64_t count, uint64_t value)
{
    if ((count & (count - 1)) == 0)
        distribution->slots = memory_resize(distribution->slots, GREATER(2 * count, 1), 8);
    for (; count && distribution->slots[count - 1] > value; count--)
        distribution->slots[count] = distribution->slots[count - 1];
    distribution->slots[count] = value;
}

static void add_totals(struct distribution *into, const struct distribution *from)
{
    into->least = into->count ? LESSER(into->least, from->least) : from->least;
    into->most = GREATER(into->most, from->most);
    into->count += from->count;
    into->sum += from->sum;
}

void distribution_add_weighted(struct distribution *distribution, uint64_t value, uint64_t weight)
{
    if (!weight)
        return;
    if (!distribution->bucket_count && weight <= DISTRIBUTION_EXACT_LIMIT - distribution->count) {
        for (uint64_t added = 0; added < weight; added++)
            insert_value(distribution, distribution->count + added, value);
    } else {
        switch_to_buckets(distribution);
        count_in_bucket(distribution, distribution_bucket(value), weight);
    }
    add_totals(distribution, &(struct distribution){weight, value * weight, value, .most = value});
}

void distribution_merge(struct distribution *into, const struct distribution *from)
{
    if (!from->bucket_count) {
        for (uint64_t index = 0; index < from->count; index++)
            distribution_add_weighted(into, from->slots[index], 1);
        return;
    }
    switch_to_buckets(into);
    for (uint32_t slot = 0; slot < from->bucket_count; slot++)
        count_in_bucket(into, from->first_bucket + slot, from->slots[slot]);
    add_totals(into, from);
}

void distribution_free(struct distribution *distribution)
{
    free(distribution->slots);
    *distribution = (struct distribution){0};
}

// Takes the values of a bucket to be spread evenly over the part of it that was seen.
static uint64_t value_at_rank(const struct distribution *distribution, uint64_t rank)
{
    if (rank == 0)
        return distribution->least;
    if (rank >= distribution->count - 1)
        return distribution->most;
    if (!distribution->bucket_count)
        return distribution->slots[rank];
    for (uint32_t slot = 0; slot < distribution->bucket_count; slot++) {
        uint64_t count = distribution->slots[slot];
        if (rank >= count) {
            rank -= count;
            continue;
        }
        uint64_t low =
            GREATER(bucket_start(distribution->first_bucket + slot), distribution->least);
        uint64_t high = LESSER(bucket_last(distribution->first_bucket + slot), distribution->most);
        if (high <= low)
            return low;
        return low + (uint64_t)((double)(high - low) * ((double)rank + 0.5) / (double)count);
    }
    return distribution->most;
}

uint64_t distribution_percentile(const struct distribution *distribution, double percent)
{
    if (!distribution->count)
        return 0;
    long double rank = (long double)(distribution->count - 1) * LESSER(percent, 100) / 100;
    uint64_t below = (uint64_t)rank;
    uint64_t low = value_at_rank(distribution, below);
    if (below >= distribution->count - 1)
        return low;
    uint64_t high = value_at_rank(distribution, below + 1);
    return high <= low ? low : low + (uint64_t)((high - low) * (rank - below) + 0.5L);
}

uint64_t distribution_mean(const struct distribution *distribution)
{
    return distribution->count ? distribution->sum / distribution->count : 0;
}

uint64_t distribution_count_below(const struct distribution *distribution, uint64_t limit)
{
    uint64_t below = 0;
    if (limit <= distribution->least)
        return 0;
    if (limit > distribution->most)
        return distribution->count;
    if (!distribution->bucket_count) {
        while (below < distribution->count && distribution->slots[below] < limit)
            below++;
        return below;
    }
    for (uint32_t slot = 0; slot < distribution->bucket_count; slot++) {
        uint64_t low =
            GREATER(bucket_start(distribution->first_bucket + slot), distribution->least);
        uint64_t high = LESSER(bucket_last(distribution->first_bucket + slot), distribution->most);
        unsigned __int128 count = distribution->slots[slot];
        if (low >= limit)
            break;
        below += (uint64_t)(high < limit ? count : count * (limit - low) / (high - low + 1));
    }
    return below;
}

void distribution_save(const struct distribution *distribution, struct buffer *out)
{
    uint64_t slot_count = distribution->bucket_count ?: distribution->count;
    buffer_put_number(out, distribution->bucket_count);
    buffer_put_number(out, distribution->count);
    if (distribution->bucket_count) {
        buffer_put_number(out, distribution->first_bucket);
        buffer_put_number(out, distribution->sum);
        buffer_put_number(out, distribution->least);
        buffer_put_number(out, distribution->most);
    }
    for (uint64_t slot = 0; slot < slot_count; slot++)
        buffer_put_number(out, distribution->slots[slot]);
}

void distribution_load(struct distribution *into, struct cursor *cursor)
{
    uint64_t slots[BUCKET_LIMIT];
    uint64_t bucket_count = cursor_number(cursor), first_bucket = 0;
    struct distribution saved = {.count = cursor_number(cursor), .slots = slots};
    if (bucket_count) {
        first_bucket = cursor_number(cursor);
        saved.sum = cursor_number(cursor);
        saved.least = cursor_number(cursor);
        saved.most = cursor_number(cursor);
    }
    if (bucket_count > BUCKET_LIMIT || first_bucket > BUCKET_LIMIT - bucket_count ||
        saved.least > saved.most || (!bucket_count && saved.count > DISTRIBUTION_EXACT_LIMIT))
        cursor->failed = true;
    if (cursor->failed)
        return;
    saved.first_bucket = (uint32_t)first_bucket;
    saved.bucket_count = (uint32_t)bucket_count;
    for (uint64_t slot = 0; slot < (bucket_count ?: saved.count); slot++)
        slots[slot] = cursor_number(cursor);
    if (!cursor->failed)
        distribution_merge(into, &saved);
}
