// The thread of holdup_start, which stands in for a collector: it drains a private region into an
// output or a flight recorder. Its work is never recorded, and it takes no signal.
#pragma once

#include <pthread.h>

#include "runtime/api/flight/flight.h"
#include "runtime/api/standalone/output.h"
#include "runtime/shared/drain/drain.h"

struct pump {
    // Set before pump_start:
    struct drain_settings settings;
    unsigned wanted; // recorded_set, with what the settings leave out as unhooked.
    size_t region_bytes;
    struct holdup_flight *flight; // Claimed; NULL for the output.
    struct output output;

    void *region;
    struct drain *drain;
    uint32_t process;
    pthread_t thread;
    _Atomic uint32_t has_settled; // A futex: it is recording, or has failed.
    _Atomic bool must_stop;
    bool has_begun;
    _Atomic enum process_ending ending;
    int error;
};

// Both return 0 or a negative errno value. Only a start that succeeded is stopped, also where the
// recording has ended by itself since.
int pump_start(struct pump *pump);
int pump_stop(struct pump *pump, enum process_ending ending);
bool pump_is_this_thread(void);
