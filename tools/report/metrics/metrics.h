// What stacks can be weighed by. Each metric is one row of the table in metrics.c, which --metric,
// flame graphs, pprof, the page, `diff` and `check` all read.
#pragma once

#include "tools/report/analysis.h"
#include "tools/text/units.h"

struct weights;

enum unit_kind { UNIT_COUNT, UNIT_BYTES, UNIT_TIME };

struct unit {
    enum unit_kind kind;
    const char *name; // "count", "bytes" or "nanoseconds".
    struct human (*human)(uint64_t amount);
};

// How far a figure moves between two runs of one program.
enum steadiness {
    STEADY,    // Counts and bytes that follow from the work done.
    TYPICAL,   // A median, or resident memory.
    SCHEDULED, // Sums of times, and whatever else depends on the scheduler.
    EXTREME,   // A high percentile.
};

// What a figure needs of the recording. One that a trace cannot give is not compared.
enum figure_need { NEEDS_HEAP = 1, NEEDS_WAITS = 2, NEEDS_HOLDS = 4 };

// A kind of number that `diff` compares and `check` gates.
struct figure {
    const char *name;  // For one site, lock or zone, as in the reports' JSON; or NULL.
    const char *total; // The path of the whole trace's, such as "heap.frees"; or NULL.
    enum steadiness steadiness;
    unsigned needs;
    bool is_a_level; // Like a total, has no value where its subject is absent, rather than 0.
    bool is_gated;   // `check --baseline` holds its total, or else each of it, without being asked.
};

enum { METRIC_LABELS = 2 };
enum sampling { NOT_SAMPLED, SAMPLED_IN_LIGHT_MODE, ALWAYS_SAMPLED };

// Records of one type, each with a stack. Several metrics may read the same records.
struct metric_source {
    const struct model_part *part;             // What it needs of the model,
    void (*attach)(struct analysis *analysis); // or a function that attaches that.
    void (*weigh)(struct weights *weights);    // Calls weights_add for each record.
    // Optional: why the trace cannot give the metric, as a sentence, or NULL where it can.
    const char *(*why_missing)(struct analysis *analysis);
    const char *labels[METRIC_LABELS]; // The keys of a stack's labels in pprof.
    enum sampling sampling;
    unsigned hue; // Of its flame graphs, in degrees.
};

// Each with the type of its records.
extern const struct metric_source heap_source, leak_check_source;          // struct heap_figures
extern const struct metric_source lock_waiters_source;                     // struct lock_counts
extern const struct metric_source lock_holders_source;                     // struct lock_counts
extern const struct metric_source zones_source;                            // struct zone_totals
extern const struct metric_source samples_source;                          // struct sample_site
extern const struct metric_source thread_times_source;                     // struct activity_counts
extern const struct metric_source page_faults_source, cache_misses_source; // Likewise.
extern const struct metric_source stalls_source;                           // struct wait_row
extern const struct metric_source wakers_source;                           // struct waker_row

struct metric {
    struct figure figure; // With a `total`, `diff` and `check` have the metric and its stacks.
    const char *title;    // "Bytes allocated"
    const struct metric_source *source;
    size_t weight, count; // The offsets of two uint64_t in the source's record.
    // pprof's sample types. Without the first, the count is left out.
    const char *count_type, *weight_type;
    const char *explanation;
    const char *profile; // Metrics that name the same one are exported together.
    const char *counter; // For a total that only grows: its name in /metrics, after "holdup_".
};

// Ends with a NULL name.
extern const struct metric metrics[];

#define METRICS_FOR_EACH(each) \
    for (const struct metric *each = metrics; (each)->figure.name; (each)++)

// NULL where there is none.
const struct metric *metric_named(const char *name);
void metric_attach(const struct metric *metric, struct analysis *analysis);
// After analysis_run; see metric_source.
const char *metric_why_missing(const struct metric *metric, struct analysis *analysis);
bool metric_is_estimate(const struct metric *metric, const struct analysis *analysis);
// A name that ends in "_ns" is that of a time, one with "_bytes" of a size, and any other of a
// count.
const struct unit *unit_of(const char *name);
