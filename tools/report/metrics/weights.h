// The stacks of a trace, each with its weight by one metric. Flame graphs and profiles start here.
//
//     metric_attach(metric, analysis);
//     analysis_run(analysis);
//     struct weights weights = weights_collect(analysis, metric, NULL);
//
// The total is that of the metric's own report. Any number of metrics can share one run.
#pragma once

#include "tools/report/metrics/metrics.h"
#include "tools/symbols/names/pool.h"

// A stack may occur more than once: a holder's does for each lock.
struct weighted_stack {
    uint32_t stack;                    // 0 where there is none, as for zones.
    const char *labels[METRIC_LABELS]; // The values for the source's keys; each may be NULL.
    uint32_t zone_node;                // For zone_ns: the path of nested zones.
    const char *root;                  // A frame beneath the stack, or NULL.
    bool matches;                      // Passes --match whatever its stack.
    uint64_t weight;                   // Never 0.
    uint64_t count;                    // Of the blocks, waits, holds, zones or samples behind it.
};

struct weights {
    struct analysis *analysis;
    const struct metric *metric;
    const char *subset; // A pool of the API in place of malloc, or one kind of sample.
    uint64_t total;
    ARRAY(struct weighted_stack) stacks;
    struct name_pool labels;
};

// Outermost first. A zeroed one is empty; reuse it, then ARRAY_FREE its labels.
struct label_path {
    ARRAY(const char *) labels;
    size_t wrappers; // How many of the last lie inside the caller that matters.
};

struct weights weights_collect(struct analysis *analysis, const struct metric *metric,
                               const char *subset);
// For a source. Reads the weight and the count from the record, applies --match, and copies the
// labels.
void weights_add(struct weights *weights, const void *record, struct weighted_stack weighted);
void weights_free(struct weights *weights);
// Replaces the path with the stack's labels, at least one, which last with the analysis.
// `with_lines` adds the file and line to each.
void weights_path(struct analysis *analysis, const struct weighted_stack *weighted, bool with_lines,
                  struct label_path *path);
// Warns that no stack has any of the metric, and why if that is known. `what` is "graph", say.
void weights_warn_of_empty(struct analysis *analysis, const struct metric *metric,
                           const char *what);
// What --pool or --kind has chosen, or NULL. Exits where the metric has no such subsets.
const char *weights_subset(const struct metric *metric, const char *pool, const char *kind);
