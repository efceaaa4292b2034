// Tells growth that goes on from growth that has stopped, and from noise.
//
// The time since a site first held memory is cut into eight parts, and the least that it held in
// each is its floor. Growth is sustained where the floor never falls and is still rising at the
// end. The parts hold equal numbers of the program's allocations, so that an idle spell hides no
// leak; failing that, they are equally long, which finds a leak on a timer.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "tools/model/series.h"

struct growth {
    double bytes_per_s; // 0 where it is not sustained.
    uint64_t span_ns, end_time;
    bool is_steady;
};

// `activity` holds the timeline's samples of the allocations of all sites so far.
struct growth growth_measure(const struct timeline *timeline, const struct series *bytes,
                             const uint64_t *activity);
