// The environment, without the C library's functions: bash replaces them, they allocate, and the
// first hook may run before the C library has set `environ`.
#pragma once

#include <stdbool.h>

char **environment_arguments(void);
char **environment_current(void);
// The value of a variable; NULL where it is not set.
const char *environment_get(char *const *environment, const char *name);
// Whether LD_PRELOAD names this library.
bool environment_preloads_us(char *const *environment);
// A copy in fresh pages, less the variable `without` and plus `entry`; either may be NULL.
char **environment_copy(char *const *environment, const char *without, char *entry);
