// The counters of a timeline: plots, live heap bytes, resident size and system load.
#pragma once

#include "tools/model/annotations/plots.h"
#include "tools/report/analysis.h"

struct counter_point {
    const char *group; // "plot", "process" or "machine".
    const char *name;
    const struct model_process *process;
    uint64_t time;
    struct plot_value value;
};

// Live bytes are given at most once a step, along with the highest that they were within it.
struct heap_counter {
    const struct model_process *process;
    uint64_t next_time;
    uint64_t highest, highest_time, last, last_time;
};

struct counters {
    struct analysis *analysis;
    void (*take)(void *context, const struct counter_point *point); // Those that pass the filters.
    void *context;
    KEYED(struct heap_counter) heaps;
};

// Before analysis_run, and after it.
void counters_observe(struct counters *counters);
void counters_finish(struct counters *counters);
