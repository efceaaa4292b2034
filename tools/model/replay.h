// Takes blocks of any kind, from a file, a flight ring or a live recording, and feeds the catalog
// and the model with them. Accepts any bytes: an id in an event that the catalog has not reached
// becomes 0, so a part may index an array by the ids that it is given.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "tools/model/model.h"
#include "tools/trace/catalog.h"
#include "tools/trace/reader.h"

// Every function is optional.
struct replay_observer {
    void *context;
    // Every event, also outside the window, just after the model has had its batch.
    void (*events)(void *context, const struct event *events, size_t count);
    // BLOCK_SYMBOLS, which come last in a file, and kinds that are unknown. False if malformed.
    bool (*other_block)(void *context, const struct block *block);
    // After each block of replay_all.
    void (*progress)(void *context, const struct reader_status *status);
};

struct replay {
    struct catalog *catalog; // The caller's, so that several replays can share one.
    struct model *model;     // Attach parts to it before the first block.
    struct replay_observer observer;
    bool has_flight;
    struct flight_counts flight;
    uint64_t end_time; // Of the last block, whatever the window.
    uint64_t events;   // In all blocks, whatever the window.
    bool has_span, reads_file;
    struct replay_decoding *decoding;
};

// A NULL filter passes everything.
struct replay *replay_create(struct catalog *catalog, const struct recording_info *info,
                             const struct model_filter *filter);
// Destroys the model too.
void replay_destroy(struct replay *replay);

// For replay_block, where another version of holdup may have written the blocks.
void replay_use_schema(struct replay *replay, const struct schema *schema);
// False if the block is malformed, which the model then takes for a gap.
bool replay_block(struct replay *replay, const struct block *block);
// Replays the rest of a trace, and finishes the model.
void replay_all(struct replay *replay, struct reader *reader);
