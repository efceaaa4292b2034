// Names generated code while it runs, for the drain's sink.
//
// A map that comes only later, as a JVM's does, tells of the code that is there by then. So code
// that has no name yet is looked at again and again, and gets none if it is seen to be replaced.
#pragma once

#include "runtime/shared/base/map.h"
#include "tools/collect/process/images.h"

// Zero it, and set the first two.
struct code_names {
    struct images *images;
    struct embedder *embedder;
    struct map processes;
};

bool code_names_refresh(struct code_names *names);
const char *code_names_find(struct code_names *names, uint32_t process, uint32_t pid,
                            uint64_t return_address);
void code_names_free(struct code_names *names);
