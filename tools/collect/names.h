// The names of the files that a collector writes. The caller frees each result.
#pragma once

#include <sys/types.h>

#include "tools/trace/writer.h"

// In `pattern`, %p is the pid, %n the program's name, %t the date and time, and %% a percent sign.
// NULL stands for %n.%p.holdup.
char *names_expand(const char *pattern, const char *program, pid_t pid);
// Relative to the working directory.
char *names_absolute(const char *path);

// Opens the first that is free of x.N.holdup or x.N.LABEL.holdup, for a `base` of x.holdup and N
// from `first` on. `label` may be NULL. Sets `*path` unless it returns NULL.
struct writer *names_open_numbered(const char *base, unsigned first, const char *label, char **path,
                                   struct failure *failure);
