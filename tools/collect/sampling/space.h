// The code that one process has mapped, as /proc tells it. It needs no library in the process.
#pragma once

#include "tools/collect/sampling/binary.h"
#include "tools/collect/sources/source.h"

struct code {
    uint64_t start, end;   // What can be executed.
    uint64_t base, limit;  // All of the file's mappings.
    struct binary *binary; // NULL for generated code.
};

// A zeroed one is ready, once its first two members are set.
struct space {
    const struct watched *watched;
    struct binaries *binaries;
    ARRAY(struct code) codes;
    uint64_t read_at, cost;
    struct remote_python *python; // Once a stack has passed through one.
    bool has_library;
    pid_t reader; // The thread through which memory is read, since the first may have left.
};

static inline uint64_t code_bias(const struct code *code)
{
    return code->base - code->binary->first_address;
}

// Reads the mappings again if they are old, or sooner where an address was `missed`, as far as that
// is cheap. Returns whether it did, which ends the life of every `struct code`.
bool space_refresh(struct space *space, bool missed);
// NULL for an address in no code.
const struct code *space_find(const struct space *space, uint64_t address);
// The id of the frame with this return address; 0 for one of holdup's own.
uint32_t space_frame(const struct space *space, uint64_t address);
// Returns how many bytes it got.
size_t space_read(const struct space *space, uint64_t address, void *bytes, size_t size);
void space_free(struct space *space);
