// Which live blocks are not charged as leaks: those that a LeakSanitizer suppression file names,
// and those that the C and C++ runtimes keep for themselves.
#pragma once

#include <stdbool.h>

#include "runtime/shared/base/array.h"
#include "tools/report/analysis.h"

struct suppressions {
    ARRAY(char *) patterns;
};

// Adds the `leak:PATTERN` lines of a file, in UTF-8 or UTF-16 and with any line ends.
// Exits with a message where it is wrong or cannot be read.
void suppressions_read(struct suppressions *suppressions, const char *path);
void suppressions_free(struct suppressions *suppressions);

// Whether a pattern occurs in a function, file or module of the stack.
bool suppressions_match(const struct suppressions *suppressions, struct analysis *analysis,
                        uint32_t stack);

// Whether the stack allocates what the program cannot free, such as stdout's buffer.
bool runtime_owns_stack(struct analysis *analysis, uint32_t stack);
