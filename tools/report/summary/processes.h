// The processes and threads of a summary.
#pragma once

#include "tools/model/heap/summary.h"
#include "tools/report/report.h"

// One row for each program that a process ran. A fork that only went on to exec has none.
void summary_print_processes(struct report *report, const struct heap_summary *heap);
void summary_print_threads(struct report *report);
