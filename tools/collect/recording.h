// One trace in the making: where the drain's blocks go from a start until a stop.
#pragma once

#include "tools/collect/flight/overflow.h"
#include "tools/collect/flight/triggers.h"
#include "tools/collect/setting.h"
#include "tools/trace/writer.h"

struct recording {
    struct collect_setting setting;
    struct writer *writer; // NULL in a recording that runs only for live views.
    char *path;
    size_t symbols_position;
    uint64_t flushed_events, last_flush;
    struct overflow *overflow; // For as long as all events go to a regular file.

    // Only in a flight recording, or once the file has run out of room:
    struct catalog *catalog;
    struct ring *ring;
    bool is_mirrored;      // The file has all that the ring has.
    uint64_t mirror_limit; // The size at which that ends.
    uint64_t next_mirror;  // When the file may be written anew.

    // Only in a flight recording:
    struct triggers *triggers;
    unsigned snapshots;
    uint64_t crashes; // Of the images' tally, those that have been answered.
    bool cap_is_told;
};

// Takes over the writer, which must be committed, and its path. Both may be NULL.
struct recording *recording_create(const struct collect_setting *setting, struct writer *writer,
                                   char *path);
// Closes the trace as it is. False if a write has failed.
bool recording_destroy(struct recording *recording, struct failure *failure);

void recording_add(struct recording *recording, const struct block *block);
// Hands every event so far to the drain's sink, and writes what a trace that is cut off should
// have.
void recording_flush(struct recording *recording);
uint64_t recording_time(const struct recording *recording);
// Makes the file, or else the ring, hold all blocks so far. For before a snapshot.
void recording_settle(struct recording *recording);
// Writes the rest of the trace. It may take long.
void recording_finish(struct recording *recording);

// These are for a forked copy of the collector, since they take long. `file` is what writer_reopen
// gave for the recording's writer; a flight recording needs none.

// The information and the definitions.
void recording_write_start(const struct recording *recording, struct writer *out);
// A trace up to now, but for its end.
void recording_write_history(const struct recording *recording, int file, struct writer *out);
void recording_write_snapshot(const struct recording *recording, int file, struct writer *out);
