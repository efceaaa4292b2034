// Waits as reports show them: named, judged, and each with the stacks that ended it.
#pragma once

#include "tools/report/locks/rows.h"
#include "tools/report/output/table.h"
#include "tools/report/report.h"

struct waker_row {
    uint32_t stack;
    uint32_t root; // Where the waker had itself been waiting: the stack that ended that chain.
    uint64_t count, wait_ns;
};

struct wait_row {
    const char *kind, *object;
    const char *why; // It is not idle; or NULL.
    uint32_t stack;
    enum wait_sign sign;
    const struct wait_site *site; // The heaviest of those that the row stands for.
    bool idle, estimate;
    uint64_t count, wait_ns, longest_ns, timeouts, unfinished, unfinished_ns, handoff_ns;
    KEYED(struct waker_row) wakers; // The heaviest first.
};

// Stalls first, and then the longest. Its strings last with the lock rows.
typedef ARRAY(struct wait_row) wait_rows;

// `by_caller` merges the stacks that have one caller that matters. Applies --match.
wait_rows wait_rows_create(const struct lock_rows *locks, bool by_caller);
void wait_rows_free(wait_rows *rows);

// The stack at the end of the chain behind most of the row's waiting, or 0; `wait_ns` gets how
// much.
uint32_t wait_row_root(struct analysis *analysis, const struct wait_row *row, uint64_t *wait_ns);

// print.c
extern const struct column wait_columns[];
void wait_report_print(struct report *report, const struct lock_rows *locks, bool each_stack);
// The summary's section.
void wait_totals_print(struct report *report, const struct lock_rows *locks);
