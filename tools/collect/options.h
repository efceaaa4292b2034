// What the user asks of a collector.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "runtime/shared/drain/drain.h"

enum overflow_policy { OVERFLOW_OVERWRITE, OVERFLOW_STOP };

// A threshold of 0 is off.
struct trigger_options {
    uint64_t wait_ns, zone_ns, heap_bytes;
    uint64_t interval_ns; // Between two snapshots for the same kind of reason.
    uint64_t max_snapshots;
};

struct serve_options {
    const char *address; // NULL for none.
    // Runs in a process of its own, until `lifeline` is readable.
    void (*run)(int listener, int lifeline, const char *session);
};

struct collect_options {
    const char *output; // A pattern for names_expand; NULL for the default.
    struct drain_settings drain;
    uint64_t region_bytes;
    bool jemalloc;         // The program is to run on it.
    uint64_t flight_bytes; // 0 to write every event to the output.
    uint64_t max_bytes;    // Of a file.
    uint64_t sample_hz;
    unsigned counters; // A bit for each sample_counter besides the CPU.
    bool follows_daemon;
    bool is_attached; // The processes were running before, and have no preload to pass on.
    // Whoever manages the service may kill the collector the moment that the service ends, so a
    // flight recording is kept on disk, too.
    bool may_be_killed;
    enum overflow_policy overflow;
    struct trigger_options triggers;
    struct serve_options serve;
    bool quiet;
};
