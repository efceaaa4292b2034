// Tells growth that goes on from growth that has stopped, and from noise.
//
// A span of time is cut into eight parts, and the least that a site held in each is its floor.
// Growth is sustained where the floor never falls and is still rising at the end. The parts hold
// equal numbers of the program's allocations, so that an idle spell hides no leak; failing that,
// they are equally long, which finds a leak on a timer.
#pragma once

#include <stdbool.h>

#include "tools/model/series.h"

enum growth_shape {
    GROWTH_THROUGHOUT, // Since the site first held memory.
    GROWTH_LATE,       // In the last half, quarter or eighth of the run.
    GROWTH_DOUBLING,   // By ever larger and rarer steps, as a vector does that fills at one rate.
    GROWTH_IN_WORKERS, // In each of several processes, whose ends hide it in their sum.
};

struct growth {
    double bytes_per_s; // 0 where it is not sustained.
    uint64_t span_ns, end_time;
    uint64_t end_bytes; // What was held then, before any shutdown.
    uint64_t workers;
    enum growth_shape shape;
    bool is_steady; // It does not slow down, as a filling cache would.
};

// `activity` holds the timeline's samples of the allocations of all sites so far.
struct growth growth_measure(const struct timeline *timeline, const struct series *bytes,
                             const uint64_t *activity, uint64_t now);

// What one site has left in one process.
struct remains {
    double blocks, mean_lifetime_ns; // The latter is of the blocks that were freed.
    double oldest_age_ns, mean_age_ns, newest_age_ns;
};

// Whether the blocks have piled up evenly through a life of this length. A process may be too short
// for the timeline to tell, but the ages of its blocks do.
bool growth_fills_life(const struct remains *remains, uint64_t life_ns);
