// What the sampling of threads could not see, and how to get it.
#pragma once

#include "tools/model/threads/threads.h"
#include "tools/report/analysis.h"

// NULL where the trace has the threads' times, else a sentence. Needs the threads part.
const char *threads_why_missing(struct analysis *analysis);
// Each warns of what is missing from one kind of stack.
void threads_warn_of_running(struct analysis *analysis);
void threads_warn_of_sleeping(struct analysis *analysis);
