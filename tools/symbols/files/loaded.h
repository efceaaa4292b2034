// A module's file as a running process has it: deleted since, in a memfd, or under another root.
#pragma once

#include <stdint.h>
#include <sys/types.h>

// `entry` is the process's number under /proc, and `start` the module's address. Returns a
// descriptor, or -1. Only a privileged caller gets the file itself. Others get a copy of what is in
// memory, whose only symbols are the exported ones.
int loaded_file_open(pid_t entry, uint64_t start);
