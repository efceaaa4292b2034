// Finds the zones that frames spent their time in, for slow frames and for the others apart, and
// keeps each set's slowest frames. A frame's own thread is the one that began it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "tools/model/keyed.h"
#include "tools/model/model.h"

// Further sets of one process get no breakdown, since each costs time at every zone.
enum { BREAKDOWN_MAX_SETS = 32, BREAKDOWN_SLOWEST = 10 };

// The self time of the zones of one name.
struct frame_share {
    uint32_t name;
    bool other_threads;
    uint64_t slow_ns, slow_wait_ns, usual_ns;
};

struct slow_frame {
    uint32_t pid;
    uint64_t number, start, duration;
    uint32_t zone_name; // With the most self time on its own thread.
    uint64_t zone_ns, wait_ns;
};

struct set_breakdown {
    uint64_t slow_frames, usual_frames;
    struct frame_share outside_zones;
    KEYED(struct frame_share) shares;
    ARRAY(struct slow_frame) slowest; // The slowest first, over the budget or not.
};

struct breakdown;

// Attaches the parts that it needs, and gives the frames part its budget.
struct breakdown *breakdown_create(struct model *model, uint64_t budget_ns);
// NULL for a set without a frame whose events were all seen.
const struct set_breakdown *breakdown_of(const struct breakdown *breakdown, uint32_t set);
void breakdown_destroy(struct breakdown *breakdown);
