// The whole of a trace at a glance, computed once for `summary`, `check` and the HTML page.
//
//     summary_attach(analysis);
//     analysis_run(analysis);
//     struct summary *summary = summary_create(analysis);
#pragma once

#include "tools/model/heap/summary.h"
#include "tools/report/findings/findings.h"
#include "tools/report/locks/rows.h"

struct summary_totals {
    uint64_t duration_ns, from_ns, to_ns, events, dropped_events;
    uint64_t process_count, thread_count, finding_count;
    struct heap_figures heap; // Of malloc, without the API's pools.
    uint64_t heap_errors;
    uint64_t resident_peak_bytes;
    struct lock_counts locks; // As shown; see lock_use.
    uint64_t order_cycle_count, deadlock_count;
    struct flight_counts flight;
};

struct summary {
    struct analysis *analysis;
    struct summary_totals totals;
    const struct heap_summary *heap;
    struct lock_rows *locks;
    struct findings findings; // Sorted.
};

// A number of the summary, by its place in the JSON.
struct summary_field {
    char path[48]; // "heap.leaked_bytes"
    bool is_estimate;
    uint64_t value; // May be TABLE_UNKNOWN.
};

void summary_attach(struct analysis *analysis);
struct summary *summary_create(struct analysis *analysis);
void summary_destroy(struct summary *summary);

// False past the last field. A NULL summary gives only paths.
bool summary_field_at(const struct summary *summary, size_t index, struct summary_field *field);
// Prints the totals of one group: "heap", "locks", "flight", or NULL for those of no group.
void summary_print_totals(struct report *report, const struct summary *summary, const char *group);

void summary_print(struct report *report, const struct summary *summary);
