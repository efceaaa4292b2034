// What a process's threads are seen to do, as far as it bears on which of them to borrow.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "runtime/shared/base/map.h"

// Zero it. Threads go by their entries.
struct habits {
    struct map writers; // Has the running threads that have been watched.
    struct map forkers;
};

void habits_free(struct habits *habits);

// The last look before a stop. A running thread may be in a long write, so it is watched for a
// while first, and is stopped only asleep once it has been seen in one.
bool habits_allow_stop(struct habits *habits, pid_t entry);

// A fork during the loading would give the child the loader's taken locks. That cannot be if the
// thread that forks does the loading. This notes those that have forked children.
void habits_find_forkers(struct habits *habits, pid_t process_entry);
bool habits_allow_loading(const struct habits *habits, pid_t entry);
