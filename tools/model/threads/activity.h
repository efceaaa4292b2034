// Where some threads' time went, in all and by stack.
#pragma once

#include "tools/model/keyed.h"
#include "tools/model/record_fields.h"

struct time_spent {
    uint64_t cpu_ns, run_queue_ns, off_cpu_ns;
};

// Checkpoints store these in order, so add members only at the end.
struct activity_counts {
    struct time_spent time;
    uint64_t page_faults, cache_misses;
    uint64_t samples, sleeps; // That were seen.
};

// Where a thread ran or slept. Time on the run queue goes to where it last did either.
struct activity_place {
    uint32_t stack; // 0 where unknown.
    uint32_t call;  // The name of the system call that it slept in, or 0.
    enum sleep_kind kind;
};

struct activity_site {
    struct activity_place place;
    struct activity_counts counts;
};

// A zeroed one is empty. The total's times are the kernel's, and the sites' come from samples.
struct activity {
    struct activity_counts total;
    KEYED(struct activity_site) sites;
    bool is_abridged; // Keeps only its heavier sites, whose figures are then lower bounds.
};

static inline uint64_t time_spent_sum(const struct time_spent *time)
{
    return time->cpu_ns + time->run_queue_ns + time->off_cpu_ns;
}

void activity_counts_add(struct activity_counts *sum, const struct activity_counts *counts);
// Leaves the total alone.
void activity_add_site(struct activity *activity, struct activity_place place,
                       const struct activity_counts *counts);
void activity_add(struct activity *sum, const struct activity *activity);
// What the total has and no site does.
struct activity_counts activity_unplaced(const struct activity *activity);
void activity_free(struct activity *activity);

void activity_place_fields(struct fields *fields, struct activity_place *place);
void activity_site_fields(struct fields *fields, struct activity_site *site);
