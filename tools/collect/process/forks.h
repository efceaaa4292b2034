// Finds a forked child that knows only its own pid, which may be that of an inner PID namespace.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "runtime/shared/base/map.h"

struct fork_search {
    pid_t own_pid;
    pid_t parent_entry; // 0 if the parent is gone.
    bool parent_is_nested;
    const char *session;
    const struct map *taken; // Pids that are known to be somebody else.
};

// The child's pid in the caller's namespace, or 0 if it is gone.
pid_t forks_find(const struct fork_search *search);
