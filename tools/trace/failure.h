// Why something failed, for a caller that passes it on instead of printing it.
#pragma once

#include <stdbool.h>

#include "runtime/shared/base/compiler.h"

struct failure {
    char text[1024]; // What failed, on what, and what to do next. May hold any bytes.
};

// Returns false, so that a function can end with `return failure_set(...)`.
bool failure_set(struct failure *failure, const char *format, ...) PRINTF_LIKE(2, 3);
