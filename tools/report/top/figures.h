// What one screen of the live view shows. It stays as it is while the model moves on.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "runtime/shared/base/map.h"
#include "tools/report/analysis.h"

enum top_panel { PANEL_SITES, PANEL_GROWTH, PANEL_LOCKS, PANEL_WAITS, PANEL_THREADS, PANEL_COUNT };

// The indexes of a row's values. Rates are per second.
enum { SITE_LIVE_BYTES, SITE_BLOCKS, SITE_ALLOCATION_RATE, SITE_BYTE_RATE, TOP_VALUES };
enum { GROWTH_RATE, GROWTH_LIVE_BYTES };
enum { LOCK_WAIT_NS_RATE, LOCK_WAIT_RATE, LOCK_TOTAL_WAIT_NS, LOCK_TOTAL_WAITS };
enum { WAIT_NS_SO_FAR };

enum { HISTORY_SAMPLES = 600, HISTORY_SAMPLE_NS = 200000000 };

// The heap's size over the last two minutes, oldest first.
struct top_history {
    uint64_t bytes[HISTORY_SAMPLES];
    size_t count;
    uint64_t next_time;
};

struct top_stack {
    char *heading;
    uint32_t stack;
};

struct top_row {
    double values[TOP_VALUES];
    char *title;                    // May be NULL. The site of `stack` follows it.
    uint32_t stack;                 // May be 0, if there is a title.
    ARRAY(struct top_stack) stacks; // What opening the row shows; if empty, `stack`.
};

typedef ARRAY(struct top_row) top_rows;

// Counters at one moment, from which rates are taken.
struct top_baseline {
    uint64_t time;
    struct map live_bytes, allocations, allocated_bytes; // By heap site.
    struct map waits, wait_ns, blocked_ns;               // By lock site.
    struct map open_wait_ns;                             // By lock group.
    struct map weights;                                  // By stack, for --metric.
    struct map thread_ns;                                // By thread and kind of time.
};

// A zeroed one is empty, and its first rates are means since the recording began.
struct top_figures {
    uint64_t now, rate_span_ns, growth_span_ns;
    uint64_t resident_bytes, resident_peak_bytes;
    uint64_t live_bytes, live_blocks, peak_bytes;
    double allocation_rate, byte_rate, wait_rate, wait_ns_rate;
    double running_threads, queued_threads; // On average.
    struct top_history history, running_history;
    bool metric_has_failed;
    top_rows panels[PANEL_COUNT];
    // Growth is taken from the older of two baselines, which take turns.
    struct top_baseline previous, older, newer;
};

void top_attach(struct analysis *analysis);
// After each block of events.
void top_figures_sample(struct top_figures *figures, const struct model *model);
void top_figures_update(struct top_figures *figures, struct analysis *analysis);
// The largest first.
void top_figures_sort(struct top_figures *figures, enum top_panel panel, unsigned value);
// Leaves them zeroed.
void top_figures_free(struct top_figures *figures);

// For the parts of an update.
void top_add_locks(struct top_figures *figures, struct analysis *analysis,
                   struct top_baseline *next);
void top_add_threads(struct top_figures *figures, struct analysis *analysis,
                     struct top_baseline *next);
// With a metric among the options, it takes the place of the heap's growth.
void top_add_metric(struct top_figures *figures, struct analysis *analysis,
                    struct top_baseline *next);
// Stores a counter in `next`, and returns by how much it has grown since `previous`.
uint64_t top_advance(const struct map *previous, struct map *next, uint64_t key, uint64_t value);
double top_rate(double amount, uint64_t span_ns);
