// What the files of the drain share.
#pragma once

#include "runtime/shared/drain/stream.h"

struct ending {
    uint32_t process, status;
    enum process_ending how;
};

struct drain {
    struct transcoder transcoder;
    struct drain_settings settings;
    struct region_settings published;
    struct recording_info info;
    uint32_t control;
    bool is_sweeping;
    ARRAY(struct stream *) streams;
    ARRAY(struct ending) endings;
    ARRAY(int64_t) fillings;       // When each chunk of this sweep's backlog was full, in order.
    ARRAY(struct event) scheduled; // In the order of their times.
    struct lane *notes, *timed_notes;
    uint64_t dropped[LOSS_CORRUPT_REGION];
    uint32_t forks_begun, forks_expected;
    uint64_t last_fork_ns;
    _Atomic uint32_t doorbell;
};

static inline struct region_header *header_of(const struct drain *drain)
{
    return drain->transcoder.region.header;
}

static inline bool is_recording(const struct drain *drain)
{
    return drain->control & CONTROL_RECORDING;
}

// Tells the hooks what to record.
void drain_publish(struct drain *drain);
