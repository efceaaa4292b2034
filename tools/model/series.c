#include "tools/model/series.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/base/memory.h"

enum { FIRST_STEP_NS = 100000, FEW_POINTS = 16, MAX_POINTS = 2 * TIMELINE_SAMPLES };

struct timeline timeline_from(uint64_t start)
{
    return (struct timeline){start, FIRST_STEP_NS, 1};
}

void timeline_advance(struct timeline *timeline, uint64_t now)
{
    uint64_t elapsed = now - LESSER(now, timeline->start);
    while (elapsed / timeline->step >= TIMELINE_SAMPLES)
        timeline->step *= 2;
    timeline->count = (uint32_t)(elapsed / timeline->step) + 1;
}

// The first sample that sees a change at this time.
static uint64_t sample_after(const struct timeline *timeline, uint64_t time)
{
    return time < timeline->start ? 0 : (time - timeline->start) / timeline->step + 1;
}

// After the step has doubled, several points fall between two samples.
static void drop_hidden_points(struct series *series, const struct timeline *timeline)
{
    uint32_t kept = 0;
    uint64_t previous = 0;
    for (uint32_t i = 0; i < series->count; i++) {
        uint64_t sample = sample_after(timeline, series->points[i].time);
        if (kept && previous >= sample)
            kept--;
        previous = sample;
        series->points[kept++] = series->points[i];
    }
    series->count = LESSER(kept, MAX_POINTS - 1);
}

static void append(struct series *series, struct series_point point)
{
    if (series->count == series->capacity) {
        series->capacity = series->capacity ? LESSER(series->capacity * 4, MAX_POINTS) : 1;
        series->points = memory_resize(series->points, series->capacity, sizeof point);
    }
    series->points[series->count++] = point;
    series->last = point.value;
}

void series_set(struct series *series, const struct timeline *timeline, uint64_t time,
                uint64_t value)
{
    if (value == (series->count ? series->last : series->initial))
        return;
    if (series->count == series->capacity && series->count >= FEW_POINTS)
        drop_hidden_points(series, timeline);
    append(series, (struct series_point){time, value});
}

uint64_t series_at(const struct series *series, const struct timeline *timeline, uint64_t time)
{
    time -= (time - LESSER(time, timeline->start)) % timeline->step;
    uint32_t low = 0, high = series->count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (series->points[middle].time < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? series->points[low - 1].value : series->initial;
}

void series_sample(const struct series *series, const struct timeline *timeline, uint64_t *values)
{
    uint64_t value = series->initial;
    uint32_t next = 0;
    for (uint32_t i = 0; i < timeline->count; i++) {
        while (next < series->count && series->points[next].time < timeline_time(timeline, i))
            value = series->points[next++].value;
        values[i] = value;
    }
}

static void copy(struct series *series, const struct series *other)
{
    series_free(series);
    series->initial = other->initial;
    series->last = other->last;
    if (!other->count)
        return;
    series->count = series->capacity = other->count;
    series->points = memory_resize(NULL, other->count, sizeof *other->points);
    memcpy(series->points, other->points, other->count * sizeof *other->points);
}

void series_add(struct series *series, const struct series *other, const struct timeline *timeline)
{
    if (!series->count && !series->initial) {
        copy(series, other);
        return;
    }
    struct series sum = {.initial = series->initial + other->initial};
    uint64_t left = series->initial, right = other->initial;
    for (uint32_t i = 0, j = 0; i < series->count || j < other->count;) {
        uint64_t time;
        if (j == other->count ||
            (i < series->count && series->points[i].time <= other->points[j].time)) {
            time = series->points[i].time;
            left = series->points[i++].value;
        } else {
            time = other->points[j].time;
            right = other->points[j++].value;
        }
        series_set(&sum, timeline, time, left + right);
    }
    series_free(series);
    *series = sum;
}

void series_free(struct series *series)
{
    free(series->points);
    *series = (struct series){0};
}

void gauge_set(struct gauge *gauge, struct timeline *timeline, uint64_t now, uint64_t value)
{
    timeline_advance(timeline, now);
    if (gauge->changed_at < timeline_time(timeline, timeline->count - 1))
        series_set(&gauge->history, timeline, gauge->changed_at, gauge->value);
    gauge->value = value;
    gauge->changed_at = now;
}

void gauge_restart(struct gauge *gauge, uint64_t now)
{
    series_free(&gauge->history);
    gauge->history.initial = gauge->value;
    gauge->changed_at = now;
}

struct series gauge_history(const struct gauge *gauge, const struct timeline *timeline)
{
    struct series history = {0};
    series_add(&history, &gauge->history, timeline);
    series_set(&history, timeline, gauge->changed_at, gauge->value);
    return history;
}

void gauge_sample(const struct gauge *gauge, const struct timeline *timeline, uint64_t *values)
{
    series_sample(&gauge->history, timeline, values);
    for (uint32_t i = 0; i < timeline->count; i++)
        if (gauge->changed_at < timeline_time(timeline, i))
            values[i] = gauge->value;
}

void timeline_save(const struct timeline *timeline, struct buffer *out)
{
    buffer_put_number(out, timeline->start);
    buffer_put_number(out, timeline_time(timeline, timeline->count - 1));
}

struct timeline timeline_load(struct cursor *in)
{
    struct timeline timeline = timeline_from(cursor_number(in));
    timeline_advance(&timeline, cursor_number(in));
    return timeline;
}

void series_save(const struct series *series, struct buffer *out)
{
    uint64_t time = 0;
    buffer_put_number(out, series->initial);
    buffer_put_number(out, series->count);
    for (uint32_t i = 0; i < series->count; time = series->points[i++].time) {
        buffer_put_number(out, series->points[i].time - time);
        buffer_put_number(out, series->points[i].value);
    }
}

void series_load(struct series *series, struct cursor *in)
{
    series_free(series);
    series->initial = cursor_number(in);
    uint64_t count = cursor_number(in), time = 0;
    in->failed |= count > MAX_POINTS;
    while (series->count < count && !in->failed) {
        time += cursor_number(in);
        append(series, (struct series_point){time, cursor_number(in)});
    }
}
