// Warnings about what cannot be recorded. Each is printed once, and noted once in every trace.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "runtime/shared/base/array.h"
#include "runtime/shared/drain/drain.h"

// A zeroed one is empty.
struct notices {
    ARRAY(char *) texts;
    ARRAY(struct unseen_name {
        char *program;
        enum unseen_part part;
    })
    unseen;
    size_t noted, unseen_noted;
    bool quiet; // Keeps advice off the terminal; losses are printed all the same.
};

// May be called during a sweep.
void notices_add(struct notices *notices, const char *format, ...) PRINTF_LIKE(2, 3);
// Likewise, for how to see more of a program that is recorded in full.
void notices_advise(struct notices *notices, const char *format, ...) PRINTF_LIKE(2, 3);
// Likewise, for a program that is out of sight. The sentence goes on from its name.
void notices_add_unseen(struct notices *notices, enum unseen_part part, const char *path,
                        const char *format, ...) PRINTF_LIKE(4, 5);
// For a warning that concerns only the present trace. Not during a sweep.
void notices_add_once(struct drain *drain, const char *text);
// Hands the new ones to the drain.
void notices_note(struct notices *notices, struct drain *drain);
// For the start of a trace: all are new again.
void notices_rewind(struct notices *notices);
void notices_free(struct notices *notices);
