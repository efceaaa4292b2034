// Opens a trace for a report that reads it more than once.
#pragma once

#include "tools/report/analysis.h"

// Like analysis_open, but refuses a pipe.
struct analysis *analysis_open_repeatable(const char *path, const struct report_options *options);
