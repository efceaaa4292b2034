// A fork of the server that writes one answer. It has the model of that moment to itself, so it may
// finish it, while the server goes on reading its feed.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "tools/report/serve/pages.h"

// Two files in memory, or -1 twice.
struct answer {
    int body, readings;
};

#define NO_ANSWER ((struct answer){-1, -1})

struct worker {
    pid_t pid; // 0 for none.
    int pipe;  // Ends with the fork.
    struct answer answer;
};

// `before` holds readings, or is -1. False on failure.
bool worker_start(struct worker *worker, const struct served_page *page, struct answering answering,
                  int before);
bool worker_is_done(const struct worker *worker);
// Ends it, done or not. Gives its answer, or NO_ANSWER, and the processor time that it took.
struct answer worker_collect(struct worker *worker, uint64_t *cost_ns);
void answer_close(struct answer *answer);
