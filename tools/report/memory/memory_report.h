// Where each process's resident memory is. Needs heap_results_attach.
#pragma once

#include "tools/report/output/table.h"

extern const struct column memory_process_columns[];

void memory_report_print(struct report *report);
// Text only, for `summary`: the total, and the parts of the largest process.
void memory_overview_print(struct report *report);
