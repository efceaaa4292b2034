// Prints the events themselves while the trace is read. Their fields come from the event table.
#pragma once

#include <stdbool.h>

#include "tools/report/analysis.h"

struct event_selection {
    bool types[EVENT_TYPE_LIMIT];
};

// Runs the analysis, and returns the exit status.
int dump_events(struct analysis *analysis, const struct event_selection *selection);
