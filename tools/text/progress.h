// A progress bar on stderr, where that is a terminal and the work takes long enough to notice.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
    const char *activity;
    bool enabled, visible;
    uint64_t next_draw_ms;
};

struct progress progress_begin(const char *activity);
// `total` is 0 where it is unknown.
void progress_update(struct progress *progress, uint64_t done_bytes, uint64_t total_bytes);
void progress_end(struct progress *progress);
