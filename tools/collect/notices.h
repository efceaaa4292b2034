// Warnings about what cannot be recorded. Each is printed once, and noted once in every trace.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "runtime/base/array.h"
#include "runtime/drain/drain.h"

// A zeroed one is empty.
struct notices {
    ARRAY(char *) texts;
    size_t noted; // Set it to 0 when a trace begins.
    bool quiet;   // Keeps advice off the terminal; losses are printed all the same.
};

// May be called during a sweep.
void notices_add(struct notices *notices, const char *format, ...) PRINTF_LIKE(2, 3);
// Likewise, for how to see more of a program that is recorded in full.
void notices_advise(struct notices *notices, const char *format, ...) PRINTF_LIKE(2, 3);
// For a warning that concerns only the present trace. Not during a sweep.
void notices_add_once(struct drain *drain, const char *text);
// Hands the new ones to the drain.
void notices_note(struct notices *notices, struct drain *drain);
void notices_free(struct notices *notices);
