// The page that `holdup report` writes.
#pragma once

#include <stdint.h>

#include "tools/report/analysis.h"

// Runs the analysis, and writes to its output. Returns the exit status.
int trace_page_write(struct analysis *analysis, uint64_t budget_ns);
