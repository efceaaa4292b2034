// Times and threads of the events whose values the program supplies, which may describe the past.
// Times here are on CLOCK_MONOTONIC, so they can lie before the start of the trace.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "tools/model/model.h"

// `clock_ns` is the event's field of that name, or 0 for the event's own time.
static inline uint64_t supplied_time(const struct model *model, const struct event *event,
                                     uint64_t clock_ns)
{
    return clock_ns ? clock_ns : model->info.start_monotonic_ns + event->time;
}

static inline uint64_t supplied_window_start(const struct model *model)
{
    return model->filter.from ? model->info.start_monotonic_ns + model->filter.from : 0;
}

static inline uint64_t supplied_window_end(const struct model *model)
{
    uint64_t end = model->info.start_monotonic_ns + model->filter.to;
    return end < model->filter.to ? UINT64_MAX : end;
}

static inline bool supplied_in_window(const struct model *model, uint64_t time)
{
    return time >= supplied_window_start(model) && time <= supplied_window_end(model);
}

// How much of a span lies in the window.
static inline uint64_t supplied_overlap(const struct model *model, uint64_t start, uint64_t end)
{
    start = GREATER(start, supplied_window_start(model));
    end = LESSER(end, supplied_window_end(model));
    return end > start ? end - start : 0;
}

// From the start of the trace; negative before it.
static inline int64_t supplied_trace_time(const struct model *model, uint64_t time)
{
    return (int64_t)(time - model->info.start_monotonic_ns);
}
