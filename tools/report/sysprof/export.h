// Exports zones, waits, frames, counters, messages and samples as a capture for Sysprof's viewer.
#pragma once

#include "tools/report/export/chrome.h"

// Runs the analysis. Of the settings it takes the names of the locks.
void sysprof_export(FILE *out, struct analysis *analysis, const struct chrome_settings *settings);
