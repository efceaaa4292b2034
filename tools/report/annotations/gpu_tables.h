// The tables of the `gpu` report.
#pragma once

#include "tools/model/annotations/gpu.h"
#include "tools/report/output/table.h"

extern const struct column gpu_span_columns[];

// Prints `contexts` and `spans`.
void gpu_tables_print(struct report *report, const struct gpu *gpu);
