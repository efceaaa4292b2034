// The tables of the `frames` report.
#pragma once

#include "tools/report/frames/breakdown.h"
#include "tools/report/output/table.h"

extern const struct column frame_set_columns[];

// Prints `budget_ns` and `sets`. The budget is the one that the breakdown was created with.
void frame_tables_print(struct report *report, const struct breakdown *breakdown,
                        uint64_t budget_ns);
