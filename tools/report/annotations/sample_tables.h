// The tables of the `samples` report.
#pragma once

#include "tools/model/annotations/samples.h"
#include "tools/report/output/table.h"

extern const struct column sample_function_columns[];

// Prints `kinds`, `functions` and `stacks`. `only_kind` is NULL for all.
void sample_tables_print(struct report *report, const sample_kind_list *kinds,
                         const char *only_kind);
