// The table of the `fibers` report.
#pragma once

#include "tools/model/annotations/fibers.h"
#include "tools/report/output/table.h"

extern const struct column fiber_columns[];

// Prints `fibers`.
void fiber_table_print(struct report *report, const struct fibers *fibers);
