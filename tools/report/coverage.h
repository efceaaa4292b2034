// Whether a report has seen what it was asked about. An empty one must not look like a healthy one.
#pragma once

#include <stdbool.h>

#include "tools/report/analysis.h"

// Whether the library was in the last program that this process ran.
bool coverage_sees_process(const struct model_process *process);
// Whether every selected process was, or went on to be, a program that is not recorded.
bool coverage_misses_program(const struct model *model);
// False where every selected process has an allocator that comes before the hooks.
bool coverage_sees_allocator(const struct model *model);
// A sentence on why the window and the filters select nothing, or NULL. The caller frees it.
char *coverage_why_empty(const struct analysis *analysis, uint64_t end_time);
