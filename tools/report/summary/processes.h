// The processes of a summary.
#pragma once

#include "tools/model/heap/summary.h"
#include "tools/report/report.h"

// Whether it passes the filters and has not ended before the window.
bool summary_lists_process(const struct model *model, const struct model_process *process);
// One row for each program that a process ran. A fork that only went on to exec has none.
void summary_print_processes(struct report *report, const struct heap_summary *heap);
