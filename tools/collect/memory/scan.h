// Reads a paused process's memory once, in the order of addresses, and enters its pointers into a
// graph. Any aligned word that points into a block counts. Pages that were never touched are not
// read.
#pragma once

#include "tools/collect/memory/areas.h"
#include "tools/collect/memory/graph.h"
#include "tools/collect/memory/pause.h"

struct scan_order {
    const struct watched *watched;
    const struct catalog *catalog;
    const struct pause *pause;
    pid_t exiting;     // The thread that waits in exit, or 0.
    bool heap_is_root; // Some blocks are unknown, and they may point to the others.
};

// Returns 0 or an errno value.
int scan_process(const struct scan_order *order, struct graph *graph);
