// Commands to the collector of a running process. `pid` is that of any watched process.
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

#include "tools/trace/failure.h"

// Each gives the name of the trace in `written`. An `output` may be NULL, for a name that is free.
bool control_start(pid_t pid, const char *output, char written[PATH_MAX], struct failure *failure);
// Returns when the trace is finished.
bool control_stop(pid_t pid, char written[PATH_MAX], struct failure *failure);
// Never overwrites a file.
bool control_snapshot(pid_t pid, const char *output, char written[PATH_MAX],
                      struct failure *failure);

// Returns when the results are in the recording.
bool control_leak_check(pid_t pid, struct failure *failure);
