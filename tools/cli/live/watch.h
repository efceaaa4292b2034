// Follows a running process's recording for the live view, and keeps its figures up to date.
//
// Replaying a long history takes seconds. Meanwhile a second feed, which leaves the history out,
// stands in for it.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "tools/cli/live/follower.h"
#include "tools/report/top/figures.h"

struct watch_source {
    struct follower follower;
    struct top_figures figures;
    unsigned updates; // Of the figures, since the feed was opened.
};

// A zeroed one is ready to be opened, once its first four members are set.
struct watch {
    pid_t pid;
    uint64_t interval_ns;
    void (*attach)(struct analysis *analysis);
    bool may_stand_in;

    struct watch_source shown;
    struct watch_source history; // Replays it while a stand-in is shown; else zeroed.
    uint64_t opened_ns;
    unsigned reopenings; // Without an update between them.
};

// Exits with a message where the process cannot be watched.
void watch_open(struct watch *watch);
void watch_close(struct watch *watch);
// Takes blocks for a short while. It first waits for one, or for `other` (unless that is negative)
// to be readable.
void watch_read(struct watch *watch, int other);
// Updates the shown figures if that is due. They then describe the shown analysis.
bool watch_update(struct watch *watch);
// Whether events come faster than the model takes them.
bool watch_is_behind(const struct watch *watch);
// Whether a stand-in is shown. If so, tells how much of the history has been read.
bool watch_stands_in(const struct watch *watch, unsigned *percent);
