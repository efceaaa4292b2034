// The leaks part: what the last leak check of each selected process found, by allocating stack.
#pragma once

#include "tools/model/model.h"

extern const struct model_part leaks_part;

enum { LEAK_MOST_STEPS = 5 };

// See EVENT_KEPT.
struct keeper {
    uint64_t bytes; // 0 where none of the stack's blocks can be reached.
    uint64_t place;
    enum root_kind kind;
    uint32_t module, origin;
    uint32_t step_count, steps[LEAK_MOST_STEPS];
};

struct leak_site {
    uint32_t stack;
    uint64_t blocks, bytes, indirect_bytes; // That cannot be reached.
    struct keeper keeper;
};

struct leaks {
    struct leak_totals {
        uint64_t checks, partial_checks, longest_pause_ns, checked_blocks, checked_bytes;
    } totals;
    ARRAY(struct leak_site) sites;
    struct map numbers; // By stack.
};

// Of all processes. Free it with leaks_free.
struct leaks leaks_sum(const struct model *model);
// NULL for none.
const struct leak_site *leaks_find(const struct leaks *leaks, uint32_t stack);
void leaks_free(struct leaks *leaks);
