// The table of the `plots` report.
#pragma once

#include "tools/model/annotations/plots.h"
#include "tools/report/output/table.h"

extern const struct column plot_columns[];

// Prints `plots`.
void plot_table_print(struct report *report, const struct plots *plots);
