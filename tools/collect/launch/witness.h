// Tells a signal for holdup alone from one that has reached the program too.
//
// holdup and the program share a process group and a cgroup, and a signal does not say whether it
// was sent to a group. So a third member, the witness, keeps every signal pending. If it has the
// same one from the same sender, then so has the program. For a program that has left the group, a
// second witness outside it tells of signals to the whole cgroup.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "runtime/shared/drain/drain.h"

// Descriptors, or -1.
struct witnesses {
    int in_group, outside_group;
};

// Call it with all signals blocked. `command` is the end of holdup's own arguments. The caller has
// a child to reap.
struct witnesses witnesses_start(char *const *command);
void witnesses_stop(struct witnesses witnesses);
// Waits a few milliseconds at most for the signal to come, and keeps the drain going meanwhile.
bool witness_has_seen(int witness, int signal, pid_t sender, struct drain *drain);
