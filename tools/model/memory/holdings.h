// The holdings part: which call stacks are behind a process's resident memory, other than by the
// size of their blocks. Attaching it attaches the resident part.
#pragma once

#include "tools/model/heap/growth.h"
#include "tools/model/memory/resident.h"

extern const struct model_part holdings_part;

// The program's own mappings from one stack.
struct resident_site {
    uint32_t stack;
    unsigned flags; // map_flags
    uint64_t peak_bytes;
    struct gauge bytes;
};

// One stack's live blocks that lie just above free space, so that glibc cannot give that back.
struct pin {
    uint64_t blocks, pinned_bytes;
    uint32_t stack;
};

struct holdings {
    ARRAY(struct resident_site) sites;
    ARRAY(struct pin) pins; // At the end, the most first. Only in exact mode, where much is free.
    struct map site_numbers;
    struct map joinable; // By handle.
    // Creations less releases. A handle may be wrong, where the new thread has freed its place.
    uint64_t joinable_count;
    uint64_t early_releases;
    uint64_t ended_joinable; // How many more those were than threads ran, at the last sample.
};

struct unjoined_threads {
    uint64_t count; // That have ended, and are neither joined nor detached.
    uint32_t stack; // That started most of them.
};

// Never NULL.
const struct holdings *holdings_of(const struct model_process *process);
struct unjoined_threads holdings_unjoined(const struct model_process *process);
// Of any bytes of a process, over its life in the window.
struct growth holdings_growth(const struct model *model, const struct model_process *process,
                              const struct gauge *bytes);
