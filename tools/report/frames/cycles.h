// Frames as rows of cells, a cell for each slice of time.
//
// This takes two passes over a trace: the first chooses the frames, which fixes the scale, and the
// second fills in their cells. So memory depends only on what is shown.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "tools/model/keyed.h"
#include "tools/report/analysis.h"

#define CYCLE_ORDER_NAMES "slowest|first"
enum cycle_order { CYCLES_SLOWEST, CYCLES_FIRST };

enum { CYCLES_MAX_CELLS = 10000 };

struct cycle_settings {
    const char *set; // NULL for the set with the most frames, or the default set if it has any.
    unsigned order;  // cycle_order
    uint64_t count;  // 0 for all.
    uint64_t least_ns, budget_ns;
    uint64_t resolution_ns, max_cells; // 0 to fit the terminal.
};

struct cycle_cell {
    uint32_t zone_name;
    uint64_t zone_ns;  // Of that zone, which has the most time of any on the frame's own thread.
    uint64_t zones_ns; // Of all zones there.
    uint64_t wait_ns;
    uint64_t others_ns, others_wait_ns; // Other threads' time in zones, and their waits in it.
};

struct cycle_zone {
    uint32_t name;
    uint64_t ns;
};

struct cycle {
    uint32_t process, pid, tid;
    uint64_t number, start, end;
    uint64_t wait_ns;
    ARRAY(struct cycle_cell) cells; // Up to the most cells.
    // While it is filled: the zones of the cell that the frame's own thread has reached.
    size_t open_cell;
    KEYED(struct cycle_zone) open_zones;
};

typedef ARRAY(struct cycle) cycle_list;

struct cycles {
    struct cycle_settings settings;
    uint32_t set;
    bool has_set;
    uint64_t set_frames, over_budget; // Of the whole set, shown or not.
    cycle_list frames;
    KEYED(struct cycle_zone) zones; // Self time less lock waits, in all the frames shown.
    struct zones *zones_part;
};

// The first pass. Runs the analysis.
void cycles_choose(struct cycles *cycles, struct analysis *analysis);
// Settles the resolution and the most cells, for bars that have this many columns.
void cycles_scale(struct cycles *cycles, unsigned columns);
// The second pass. Runs the analysis, and leaves the frames in the order that was asked for.
void cycles_fill(struct cycles *cycles, struct analysis *analysis);
void cycles_free(struct cycles *cycles);

static inline uint64_t cycle_ns(const struct cycle *cycle)
{
    return cycle->end - cycle->start;
}
