// Values over time, in bounded memory. A timeline has evenly spaced sample times, and doubles its
// step when it is full. A series stores only the samples at which its value has changed.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "runtime/shared/base/buffer.h"

enum { TIMELINE_SAMPLES = 128 };

// Sample i is the value just before start + i * step.
struct timeline {
    uint64_t start, step;
    uint32_t count; // From 1 to TIMELINE_SAMPLES.
};

struct series_point {
    uint64_t time, value; // The value holds for the samples after this time.
};

// A zeroed series is 0 throughout.
struct series {
    uint8_t *bytes; // Two numbers for each point: the time since the one before, and the value.
    uint16_t size, capacity;
    uint16_t count, count_limit; // Of points; at the limit, those that no sample sees are dropped.
    uint64_t initial;
    struct series_point last;
};

// Goes through the points: for (struct series_reader each = series_read(s); series_next(&each);)
struct series_reader {
    const uint8_t *next;
    size_t left;
    struct series_point point;
};

// A value and its history, which gets a point only once a sample time has passed.
struct gauge {
    uint64_t value, changed_at;
    struct series history;
};

struct timeline timeline_from(uint64_t start);
// Adds the samples up to `now`.
void timeline_advance(struct timeline *timeline, uint64_t now);

static inline uint64_t timeline_time(const struct timeline *timeline, uint32_t index)
{
    return timeline->start + index * timeline->step;
}

// Of the last sample that is not after `time`.
static inline uint32_t timeline_index(const struct timeline *timeline, uint64_t time)
{
    uint64_t index = (time - LESSER(time, timeline->start)) / timeline->step;
    return (uint32_t)LESSER(index, timeline->count - 1);
}

static inline struct series_reader series_read(const struct series *series)
{
    return (struct series_reader){series->bytes, series->count, {0}};
}

static inline bool series_next(struct series_reader *reader)
{
    if (!reader->left)
        return false;
    reader->left--;
    reader->point.time += number_read(&reader->next);
    reader->point.value = number_read(&reader->next);
    return true;
}

// Before series_set.
static inline void series_prefetch(const struct series *series)
{
    PREFETCH((const void *)((uintptr_t)series->bytes + series->size));
}

// The series has had `value` since `time`. Of the changes between two samples, the last is enough.
void series_set(struct series *series, const struct timeline *timeline, uint64_t time,
                uint64_t value);
// Fills in timeline->count values.
void series_sample(const struct series *series, const struct timeline *timeline, uint64_t *values);
// Adds another series, which may belong to an earlier state of the same timeline.
void series_add(struct series *series, const struct series *other, const struct timeline *timeline);
void series_free(struct series *series);

// Moves the timeline on, too.
void gauge_set(struct gauge *gauge, struct timeline *timeline, uint64_t now, uint64_t value);
// Forgets the history, for a timeline that starts now.
void gauge_restart(struct gauge *gauge, uint64_t now);
// The history up to the present value, which the caller frees.
struct series gauge_history(const struct gauge *gauge, const struct timeline *timeline);
void gauge_sample(const struct gauge *gauge, const struct timeline *timeline, uint64_t *values);

void timeline_save(const struct timeline *timeline, struct buffer *out);
struct timeline timeline_load(struct cursor *in);
void series_save(const struct series *series, struct buffer *out);
void series_load(struct series *series, struct cursor *in);
