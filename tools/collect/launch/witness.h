// Tells a signal for holdup alone from one that has reached the program too.
//
// holdup and the program share a process group and a cgroup, and a signal does not say whether it
// was sent to a group. So a third member, the witness, keeps every signal pending. If it has the
// same one from the same sender, then so has the program.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

// Call it with all signals blocked. `command` is the end of holdup's own arguments. Returns a
// descriptor, or -1; the witness ends when that is closed. The caller has a child to reap.
int witness_start(char *const *command);
// Waits a few milliseconds at most for the signal to come.
bool witness_has_seen(int witness, int signal, pid_t sender);
