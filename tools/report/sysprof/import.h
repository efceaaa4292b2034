// Reads a Sysprof capture by turning it into a trace, in a temporary file without a name.
#pragma once

#include <stdbool.h>

// It lasts until the command ends, so a second pass over a capture converts nothing.
struct imported {
    char trace[32];   // A path that opens the trace.
    char damage[160]; // A sentence, or empty where the whole capture was read.
};

// NULL for a file that is no capture; exits for one that cannot be read. `frame_mark` names the
// marks that end a frame, or is NULL.
const struct imported *sysprof_import(const char *path, const char *frame_mark);
