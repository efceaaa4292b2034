// Lets the collector sleep in drain_wait and still hear of its descriptors at once.
//
// A thread waits on the descriptors and rings the drain. Handlers run only in poller_dispatch.
#pragma once

#include <stdbool.h>

#include "runtime/shared/drain/drain.h"

// Stays in place while it is added.
struct poller_source {
    int descriptor;
    void (*readable)(void *context);
    void *context;
};

struct poller;

// NULL on failure, with errno set.
struct poller *poller_create(struct drain *drain);
void poller_destroy(struct poller *poller);
// Starts the thread again, in a forked copy that takes over from its parent.
void poller_after_fork(struct poller *poller);

void poller_add(struct poller *poller, struct poller_source *source);
// Stops watching the descriptor, closes it, and sets it to -1, unless it is -1 already.
void poller_close(struct poller *poller, struct poller_source *source);
// Whether poller_dispatch has work. A sweep uses up the ring, so ask before each sleep.
bool poller_has_rung(const struct poller *poller);
// A handler may add and close any source.
void poller_dispatch(struct poller *poller);
