// The `locks` report.
#pragma once

#include "tools/report/locks/rows.h"
#include "tools/report/report.h"

#define LOCK_VIEW_NAMES "lock|holder|waiter"

// What the main table's rows are, in text and CSV.
enum lock_view { LOCK_VIEW_LOCKS, LOCK_VIEW_HOLDERS, LOCK_VIEW_WAITERS };

struct lock_report_options {
    unsigned view;   // lock_view
    bool each_stack; // Text does not merge the stacks of one caller.
};

// Of struct lock_row, and twice of struct lock_use.
extern const struct column lock_columns[], lock_holder_columns[], lock_waiter_columns[];

// `options` may be NULL.
void lock_report_print(struct report *report, const struct lock_rows *rows,
                       const struct lock_report_options *options);
