#include "tools/model/series.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/shared/base/memory.h"

enum { FIRST_STEP_NS = 100000, FEW_POINTS = 16, MAX_POINTS = 2 * TIMELINE_SAMPLES };
enum { MAX_POINT_BYTES = 2 * NUMBER_MAX_BYTES };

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

// There must be room.
static void write_point(struct series *series, struct series_point point)
{
    uint8_t *end = number_write(series->bytes + series->size, point.time - series->last.time);
    series->size = (uint16_t)(number_write(end, point.value) - series->bytes);
    series->count++;
    series->last = point;
}

// After the step has doubled, several points fall between two samples. Writing never overtakes
// reading, since a sum of steps is no longer than its parts.
static void drop_hidden_points(struct series *series, const struct timeline *timeline)
{
    struct series_reader each = series_read(series);
    series->size = series->count = 0;
    series->last = (struct series_point){0};
    bool has_next = series_next(&each);
    for (uint64_t sample = sample_after(timeline, each.point.time);
         has_next && series->count < MAX_POINTS - 1;) {
        struct series_point point = each.point;
        uint64_t previous = sample;
        has_next = series_next(&each);
        sample = sample_after(timeline, each.point.time);
        if (!has_next || sample > previous)
            write_point(series, point);
    }
}

static void append(struct series *series, struct series_point point)
{
    if (series->capacity - series->size < MAX_POINT_BYTES) {
        series->capacity = (uint16_t)(series->size + series->size / 2 + 2 * MAX_POINT_BYTES);
        series->bytes = memory_resize(series->bytes, series->capacity, 1);
    }
    write_point(series, point);
}

void series_set(struct series *series, const struct timeline *timeline, uint64_t time,
                uint64_t value)
{
    if (value == (series->count ? series->last.value : series->initial))
        return;
    if (series->count >= GREATER(series->count_limit, FEW_POINTS)) {
        drop_hidden_points(series, timeline);
        series->count_limit = (uint16_t)LESSER(series->count * 3, MAX_POINTS);
    }
    append(series, (struct series_point){time, value});
}

void series_sample(const struct series *series, const struct timeline *timeline, uint64_t *values)
{
    uint64_t value = series->initial;
    uint32_t i = 0;
    for (struct series_reader each = series_read(series); series_next(&each);) {
        while (i < timeline->count && timeline_time(timeline, i) <= each.point.time)
            values[i++] = value;
        value = each.point.value;
    }
    while (i < timeline->count)
        values[i++] = value;
}

static void copy(struct series *series, const struct series *other)
{
    series_free(series);
    *series = *other;
    series->capacity = series->size;
    series->bytes =
        other->size ? memcpy(memory_resize(NULL, other->size, 1), other->bytes, other->size) : NULL;
}

void series_add(struct series *series, const struct series *other, const struct timeline *timeline)
{
    if (!series->count && !series->initial) {
        copy(series, other);
        return;
    }
    struct series sum = {.initial = series->initial + other->initial};
    struct series_reader sides[] = {series_read(series), series_read(other)};
    uint64_t values[] = {series->initial, other->initial};
    bool has_point[] = {series_next(&sides[0]), series_next(&sides[1])};
    while (has_point[0] || has_point[1]) {
        size_t side = !has_point[0] || (has_point[1] && sides[1].point.time < sides[0].point.time);
        values[side] = sides[side].point.value;
        series_set(&sum, timeline, sides[side].point.time, values[0] + values[1]);
        has_point[side] = series_next(&sides[side]);
    }
    series_free(series);
    *series = sum;
}

void series_free(struct series *series)
{
    free(series->bytes);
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
    buffer_put_number(out, series->initial);
    buffer_put_number(out, series->count);
    buffer_append(out, series->bytes, series->size);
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
