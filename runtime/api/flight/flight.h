// The flight recorder of holdup_start: the drain's blocks, kept in two buffers of the caller's.
//
// One user at a time claims it: a recording, a snapshot or a reset.
#pragma once

#include <holdup/options.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "runtime/api/flight/names.h"
#include "runtime/shared/base/record_ring.h"

// Lies at the start of the caller's buffer for names.
struct holdup_flight {
    uint64_t magic;
    _Atomic pid_t user; // The process that has claimed it, or 0.
    enum holdup_overflow overflow;
    bool has_recording, is_full;
    struct recording_info info;
    struct flight_counts counts; // All but `observed`, which is their sum.
    uint64_t end_time;           // The ring lacks nothing between its oldest event and this.
    struct record_ring ring;
    struct flight_names names;
    // Only while recording:
    struct decoder *decoder;
    struct buffer incoming, outgoing;
};

// These four return 0 or a negative errno value. The first three are those of holdup.h.
int flight_create(struct holdup_flight **flight, const struct holdup_flight_options *options);
int flight_snapshot(struct holdup_flight *flight, const struct holdup_output *target,
                    struct holdup_flight_counts *counts);
int flight_reset(struct holdup_flight *flight);
int flight_claim(struct holdup_flight *flight);
// Also frees what a recording has used.
void flight_release(struct holdup_flight *flight);

void flight_begin(struct holdup_flight *flight, const struct recording_info *info);
void flight_add_block(struct holdup_flight *flight, const struct block *block);
