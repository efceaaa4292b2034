// `holdup attach`: records a process that is running already.
#pragma once

#include <sys/types.h>

#include "tools/collect/options.h"

struct attach_options {
    uint64_t duration_ns; // 0 for no limit.
    bool outside, children, despite_seccomp;
};

// Returns the exit status.
int attach_command(const struct collect_options *options, const struct attach_options *how,
                   pid_t pid);
// For a viewer: unless a collector has the process, starts one that looks on from outside, and that
// ends with the caller. Exits with a message where that cannot be done.
void attach_for_viewer(const struct collect_options *options, pid_t pid);
