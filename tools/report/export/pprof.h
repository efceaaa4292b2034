// Exports the profile that holds a metric, in pprof's format and with that metric as its default.
#pragma once

#include <stdio.h>

#include "tools/report/analysis.h"

struct pprof_settings {
    const struct metric *metric;
    const char *subset;        // As for weights_collect.
    struct string_list labels; // "KEY=VALUE", for every sample.
};

// After metric_attach and analysis_run. What it writes is not compressed.
void pprof_export(FILE *out, struct analysis *analysis, const struct pprof_settings *settings);
