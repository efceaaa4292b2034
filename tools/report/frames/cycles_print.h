// Prints frames as bars, with their legend.
#pragma once

#include "tools/report/frames/cycles.h"
#include "tools/report/report.h"

// How many of the report's columns are left for a bar.
unsigned cycles_bar_columns(const struct report *report, const struct cycles *cycles);
void cycles_print(struct report *report, const struct cycles *cycles);
