// Prints a histogram as text, JSON, CSV or SVG.
#pragma once

#include "tools/report/histogram/histogram.h"
#include "tools/report/report.h"

void histogram_print(struct report *report, const struct histogram *histogram);
