// The collector's part in --serve: it opens the socket, and leaves it to a process of its own.
//
// That process reads a feed like any viewer, so nothing that a client does can delay a sweep.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "tools/collect/poller.h"
#include "tools/collect/setting.h"

// A zeroed one serves nothing.
struct serving {
    pid_t pid;
    char *address; // As a client would write it.
    const struct collect_setting *setting;
    struct poller_source lifeline;
};

// Forks, so call it before the collector starts threads. Does nothing without an address.
bool serving_start(struct serving *serving, const struct serve_options *options,
                   struct session *session, struct failure *failure);
// The collector now answers control requests.
void serving_begin(struct serving *serving, const struct collect_setting *setting);
// Returns when the address is free again.
void serving_stop(struct serving *serving);
