// Exports a timeline as Chrome's trace-event JSON, for Perfetto's UI and Tracy's importer.
#pragma once

#include <stdio.h>

#include "tools/report/analysis.h"

struct lock_span;

#define CHROME_HOLD_NAMES "all|blocking|none"
enum chrome_holds { HOLDS_ALL, HOLDS_BLOCKING, HOLDS_NONE };

struct chrome_settings {
    enum chrome_holds holds;
    ARRAY(char *) lock_names; // By group.
};

// A lock's name is settled only at the end of a trace, so it takes a pass of its own. Runs the
// analysis.
void chrome_learn_lock_names(struct chrome_settings *settings, struct analysis *analysis);
const char *chrome_lock_name(const struct chrome_settings *settings, const struct lock_span *span);
// Runs a second analysis of the same trace, with the same options.
void chrome_export(FILE *out, struct analysis *analysis, const struct chrome_settings *settings);
void chrome_settings_free(struct chrome_settings *settings);
