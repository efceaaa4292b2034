// Exports the allocations of malloc for heaptrack_print and heaptrack's GUI.
#pragma once

#include <stdio.h>

#include "tools/report/analysis.h"

// Runs the analysis, to which the heap part must not be attached yet.
void heaptrack_export(FILE *out, struct analysis *analysis);
