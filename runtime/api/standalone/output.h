// Writes an uncompressed trace to a path, a descriptor or the caller's function. It allocates only
// in output_info. The first error ends the output, and is kept.
#pragma once

#include <holdup/options.h>
#include <stdbool.h>
#include <sys/types.h>

#include "runtime/shared/wire/format.h"

struct output {
    holdup_write_function *write;
    void *context;
    int descriptor; // Negative for a function.
    bool owns_descriptor;
    dev_t device;
    ino_t inode;
    int error; // A negative errno value.
};

// Returns 0 or a negative errno value. A file that exists keeps its contents until output_begin.
int output_open(struct output *output, const struct holdup_output *target);
// Writes the file's header and its BLOCK_INFO.
void output_begin(struct output *output, const struct recording_info *info);
void output_block(struct output *output, const struct block *block);
// Returns the first error. It writes nothing, so a forked child may close its copy.
int output_close(struct output *output);
