// The model of a recording that is still running, fed block by block. It does no I/O.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "tools/model/heap/heap.h"
#include "tools/model/locks/locks.h"
#include "tools/model/replay.h"
#include "tools/report/analysis.h"

enum { LIVE_SAMPLES = 600, LIVE_SAMPLE_NS = 200000000 };

// The heap's size over the last two minutes, oldest first.
struct live_history {
    uint64_t bytes[LIVE_SAMPLES];
    size_t count;
    uint64_t next_time;
};

// A zeroed one waits for its BLOCK_INFO, before which `replay` is NULL.
struct live {
    struct replay *replay;
    struct analysis analysis; // Enough of one to name stacks and locks.
    struct heap *heap;
    struct locks *locks;
    struct live_history history;
    bool lacks_history; // Set by the caller: what came before the first event is lost.
    bool has_events;
};

void live_add_block(struct live *live, const struct block *block);
// Whether the model has reached this CLOCK_MONOTONIC time.
bool live_has_reached(const struct live *live, uint64_t monotonic_ns);
// Leaves it zeroed.
void live_free(struct live *live);
