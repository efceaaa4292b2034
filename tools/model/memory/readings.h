// What the resident part keeps, for the file that explains it. Not for other parts or reports.
#pragma once

#include "tools/model/heap/heap.h"

// Saved in this order.
enum reading {
    ANONYMOUS,
    FILE_BACKED,
    ALLOCATED,
    ACTIVE,
    ALLOCATOR_RESIDENT,
    RETAINED,
    HEAP_MAPPED,
    HEAP_RESIDENT,
    // The fields of EVENT_CENSUS:
    IN_HEAP,
    IN_MAPPINGS,
    IN_STACKS,
    IN_GLOBALS,
    UNCLAIMED,
    READINGS
};

enum { CENSUS_PARTS = READINGS - IN_HEAP };

// The last census, and by how much each part had grown since the one before.
struct trend {
    uint64_t found[CENSUS_PARTS], grown[CENSUS_PARTS];
};

// Everything that is known of one process at one moment.
struct evidence {
    struct heap_usage heap;
    uint64_t mapped;
    uint64_t readings[READINGS];
};

struct process_counts {
    uint64_t minor_faults, user_ns, system_ns, arenas;
};

struct readings {
    struct gauge gauges[READINGS];
    uint64_t peak_bytes, peak_time;
    struct evidence peak;
    struct trend trend;
    struct heap_usage inherited; // At its fork.
    struct process_counts counts, first_counts;
    bool is_late; // What it inherited is unknown.
};

struct resident {
    struct model *model;
    struct timeline timeline;
    struct {
        uint64_t bytes, peak_bytes;
    } tree;
};

struct evidence evidence_now(const struct model_process *process);

static inline uint64_t excess(uint64_t amount, uint64_t over)
{
    return amount > over ? amount - over : 0;
}

static inline struct heap_usage usage_sum(struct heap_usage a, struct heap_usage b)
{
    return (struct heap_usage){a.live + b.live, a.padded + b.padded, a.apart + b.apart,
                               a.footprint + b.footprint};
}
