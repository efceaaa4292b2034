// The threads of a summary, with what each did inside the window and the zone.
#pragma once

#include "tools/report/report.h"

// Before analysis_run.
void summary_attach_threads(struct analysis *analysis);
void summary_print_threads(struct report *report);
// For analysis_close. Takes NULL too.
void thread_tallies_destroy(struct thread_tallies *tallies);
