// The stacks of a trace, each with its weight by one metric. Flame graphs and profiles start here.
//
//     weights_attach(analysis, metric);
//     analysis_run(analysis);
//     struct weights weights = weights_collect(analysis, metric, NULL);
//
// The total is that of the metric's own report. Any number of metrics can share one run.
#pragma once

#include <stdint.h>

#include "tools/report/analysis.h"
#include "tools/text/units.h"

struct metric_description {
    const char *name;  // As --metric takes it.
    const char *title; // "Bytes allocated"
    const char *unit;  // "count", "bytes" or "nanoseconds".
    struct human (*human)(uint64_t weight);
    const char *explanation;
};

extern const struct metric_description metric_descriptions[METRIC_COUNT];

static inline bool metric_is_of_heap(enum metric metric)
{
    return metric <= METRIC_TEMPORARY_ALLOCATIONS;
}

// A stack may occur more than once: a holder's does for each lock.
struct weighted_stack {
    uint32_t stack;     // 0 where there is none, as for zones.
    uint32_t zone_node; // For zone_ns: the path of nested zones, weighed by its self time.
    const char *root;   // The kind of sample, where there are several; else NULL.
    uint64_t weight;    // Never 0.
    uint64_t count;     // Of the blocks, waits, holds, zones or samples behind it; 0 for a peak.
};

struct weights {
    enum metric metric;
    uint64_t total;
    ARRAY(struct weighted_stack) stacks;
};

// Outermost first. A zeroed one is empty; reuse it, then ARRAY_FREE its labels.
struct label_path {
    ARRAY(const char *) labels;
};

void weights_attach(struct analysis *analysis, enum metric metric);
// Applies --match. `subset` names a pool of the API in place of malloc, or one kind of sample.
struct weights weights_collect(struct analysis *analysis, enum metric metric, const char *subset);
void weights_free(struct weights *weights);
// Replaces the path with the stack's labels, at least one, which last with the analysis.
// `with_lines` adds the file and line to each.
void weights_path(struct analysis *analysis, const struct weighted_stack *weighted, bool with_lines,
                  struct label_path *path);
// For an empty result: warns where --only has left out what the metric measures.
void weights_warn_if_left_out(struct analysis *analysis, enum metric metric);
