// Keeps an analysis up with a feed, block by block.
#pragma once

#include <stdbool.h>

#include "tools/collect/control/feed.h"
#include "tools/report/analysis.h"

// A zeroed one follows nothing.
struct follower {
    struct feed *feed;         // NULL once it is over.
    bool is_broken;            // It was over before the recording was.
    struct analysis *analysis; // NULL until the first block.
    void (*attach)(struct analysis *analysis);
    bool has_events;
    bool is_current;     // The history is in, up to the moment at which the feed was opened.
    uint64_t emptied_ns; // When the feed last had nothing more.
};

// Stops following, and takes over a new feed. `attach` chooses the parts of the model.
void follower_start(struct follower *follower, struct feed *feed,
                    void (*attach)(struct analysis *analysis));
// Leaves it zeroed.
void follower_stop(struct follower *follower);
// False when there is no further block just now. Never waits.
bool follower_take_block(struct follower *follower);
// For poll; negative once the feed is over.
int follower_descriptor(const struct follower *follower);
