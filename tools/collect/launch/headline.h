// The last lines of a recording: what was recorded, and what to run next.
#pragma once

#include "tools/collect/collector.h"

// `wait_status` is the program's. Even `quiet` tells of a failure or a loss.
void headline_print(const struct collector_result *result, const struct collect_options *options,
                    int wait_status);
// Suggests the report to run on a trace.
void headline_print_next(const char *path);
// At the start: the command that gets a trace out of standby or out of a flight ring.
void headline_print_control(const struct collect_options *options, pid_t pid);
