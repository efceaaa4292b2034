// The requests for one page, and the one worker at a time that answers them.
//
// A request waits until the figures have reached the moment at which it came, and all that wait
// together share an answer. A page may take a tenth of a processor: beyond that, it is answered
// with its last answer, and requests for spans of time are turned away.
#pragma once

#include "tools/cli/live/follower.h"
#include "tools/cli/serve/http.h"
#include "tools/cli/serve/worker.h"

struct desk {
    const struct served_page *page;
    TAILQ_HEAD(, request) requests;
    struct worker worker;
    bool is_at_span;    // The worker answers one request, against its baseline.
    struct answer last; // Of all time.
    uint64_t rested_ns; // When the work so far will have been paid for.
};

void desk_open(struct desk *desk, const struct served_page *page);
void desk_add(struct desk *desk, struct request *request);
// Answers what can be answered, and starts a worker if one is due.
void desk_tick(struct desk *desk, const struct follower *follower, uint64_t feed_breaks);
// The figures start afresh, so nothing that is known of them counts any more.
void desk_reset(struct desk *desk);
