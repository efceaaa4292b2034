// Slow work, done by a fork of the collector. The fork has a consistent copy of everything, and
// the drain goes on meanwhile.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/queue.h>

#include "tools/collect/poller.h"
#include "tools/symbols/embedder.h"

struct job {
    void *context;
    // Runs in the fork. May return a message for the user, which the collector prints.
    char *(*run)(void *context);
    // Optional. Runs in the collector, once the fork has ended.
    void (*done)(void *context);
    int kept[2];  // The descriptors that the fork needs, or -1.
    bool awaited; // The collector does not end before it.
};

// A zeroed one is ready, once its first three members are set.
struct jobs {
    struct poller *poller;
    struct embedder *embedder;
    size_t count;
    LIST_HEAD(, running_job) running;
};

// False on failure, with errno set.
bool jobs_start(struct jobs *jobs, const struct job *job);
// Each fork may come to hold a copy of the ring, so work that can wait should.
bool jobs_are_many(const struct jobs *jobs);
// Waits for those that are awaited, and leaves the others to themselves.
void jobs_finish(struct jobs *jobs);
