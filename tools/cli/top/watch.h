// Follows a running process's recording: keeps a feed open, and the live model up with it.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "tools/collect/control/feed.h"
#include "tools/report/top/figures.h"

struct watch {
    pid_t pid;
    uint64_t interval_ns;
    struct feed *feed;         // NULL once the recording has ended.
    struct analysis *analysis; // NULL until the first block.
    bool has_events;
    struct top_figures figures;
    uint64_t opened_ns;  // What the feed tells of earlier times is history.
    uint64_t emptied_ns; // When it last had nothing more.
    unsigned updates;    // Of the figures, since the feed was opened.
    unsigned reopenings; // Without an update between them.
    bool was_quiet; // So the history is over, even if a time namespace makes the clocks differ.
    bool lost_collector; // Why the feed is closed, where the recording was not finished.
};

// Exits with a message where the process cannot be watched.
void watch_open(struct watch *watch, pid_t pid, uint64_t interval_ns);
void watch_close(struct watch *watch);
// Takes blocks for a short while. It first waits for one, or for `other` (unless that is negative)
// to be readable.
void watch_read(struct watch *watch, int other);
// Updates the figures if that is due. They then describe the model, until the feed is opened again.
bool watch_update(struct watch *watch);
// Whether events come faster than the model takes them.
bool watch_is_behind(const struct watch *watch);
