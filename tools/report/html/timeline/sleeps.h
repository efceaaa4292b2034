// Waits on conditions, semaphores and the like. Whether a site's waits are stalls or idle is known
// only at the end, and idle ones are the longest, so until then each site keeps its own.
#pragma once

#include "tools/model/keyed.h"
#include "tools/report/html/timeline/longest.h"
#include "tools/report/html/timeline/strip.h"
#include "tools/report/locks/rows.h"

struct site_sleeps {
    struct longest longest;
    uint64_t longest_ns;
};

// The time that one lane slept in one stack.
struct stack_sleeps {
    uint32_t lane, stack;
    struct coverage coverage;
};

// A zeroed one is empty.
struct sleeps {
    ARRAY(struct site_sleeps) sites; // By a wait_site's id.
    size_t used_sites;
    KEYED(struct stack_sleeps) stacks;
};

struct site_sleeps *sleeps_of_site(struct sleeps *sleeps, const struct wait_site *site);
// Times count from the window's start.
void sleeps_cover(struct sleeps *sleeps, uint32_t lane, uint32_t stack, uint64_t start,
                  uint64_t end, uint64_t amount);
// Adds each site's spans to one of the two lists.
void sleeps_sort_out(const struct sleeps *sleeps, const struct lock_rows *locks,
                     struct longest *stalls, struct longest *idle);
// Leaves only the stacks that stalled with a coverage.
void sleeps_forget_idle(struct sleeps *sleeps, const struct lock_rows *locks);
void sleeps_free(struct sleeps *sleeps);
