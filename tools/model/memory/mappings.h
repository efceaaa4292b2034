// The mappings part: what the program itself has mapped, by call stack. An allocator's mappings,
// and those that a forked child inherits, are followed but belong to no site. A mapping that is
// laid over another replaces what it covers, and mprotect makes the part of a reservation that it
// opens a mapping of its own.
#pragma once

#include "tools/model/model.h"
#include "tools/model/series.h"

extern const struct model_part mappings_part;

// One stack and kind of mapping, over all selected processes. A remap counts as a new mapping.
struct mapping_site {
    uint32_t stack;
    unsigned flags; // map_flags
    uint64_t count, mapped_bytes;
    uint64_t peak_bytes;    // The most that this site had mapped at once.
    uint64_t live_bytes;    // Still mapped when the process, or the window, ended.
    uint64_t current_bytes; // The same, in the processes that still run.
};

struct mappings {
    ARRAY(struct mapping_site) sites;
    struct mappings_state *state;
};

struct mapping {
    uint64_t start, end;
    uint32_t stack;
    unsigned flags;
};

// The lowest mapping that ends above the address. False for none.
bool mappings_next(const struct model_process *process, uint64_t address, struct mapping *mapping);

// The bytes of private, anonymous, accessible mappings at each sample; `timeline` is the window's.
void mappings_sample(const struct model_process *process, const struct timeline *timeline,
                     uint64_t *values);
uint64_t mappings_anonymous_bytes(const struct model_process *process); // The same, just now.
