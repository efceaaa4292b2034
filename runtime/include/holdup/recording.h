// Recording without a collector, and the state of any recording. Part of <holdup.h>.
//
// holdup_start and the flight recorder need libholdup.so in the process: link with the flags of
// `pkg-config --libs holdup`. They return 0 or a negative errno value (-ENOSYS without the
// library), and are not for signal handlers. Zero a struct, set its size, then set what you need.
#ifndef HOLDUP_RECORDING_H
#define HOLDUP_RECORDING_H

#include <errno.h>

#include "lookup.h"

// Takes all of the bytes and returns 0, or returns a negative errno value, which ends the output.
// During a recording it runs on holdup's thread, where nothing is recorded. It must not wait for
// a lock of the program's.
typedef int holdup_write_function(void *context, const void *bytes, size_t size);

enum holdup_mode { HOLDUP_MODE_EXACT, HOLDUP_MODE_LIGHT };
enum holdup_overflow { HOLDUP_OVERFLOW_OVERWRITE, HOLDUP_OVERFLOW_STOP };

// What the hooks record. Zones, frames, plots and messages are always recorded.
enum holdup_only {
    HOLDUP_ONLY_HEAP = 1,
    HOLDUP_ONLY_LOCKS = 2,
    HOLDUP_ONLY_MMAP = 4,
    HOLDUP_ONLY_API = 8
};

// Set exactly one of `path`, `descriptor`, `write` and `flight`.
struct holdup_options {
    size_t size;      // sizeof(struct holdup_options)
    const char *path; // Created private to its owner, or replaced.
    holdup_write_function *write;
    void *context; // For `write`.
    struct holdup_flight *flight;
    int descriptor;        // Above 0. It stays open, and the caller's.
    unsigned mode;         // holdup_mode
    unsigned only;         // A set of holdup_only, or 0 for all.
    unsigned max_depth;    // Of stacks, or 0 for the default.
    uint64_t sample_bytes; // In light mode, or 0 for the default.
    size_t queue_bytes;    // Memory for events on their way to the output, or 0 for the default.
};

// Set exactly one of `path`, `descriptor` and `write`. They mean the same as in holdup_options.
struct holdup_output {
    size_t size; // sizeof(struct holdup_output)
    const char *path;
    holdup_write_function *write;
    void *context;
    int descriptor;
    int reserved;
};

enum { HOLDUP_FLIGHT_MIN_BYTES = 4096 };

// Both buffers are the caller's, have at least HOLDUP_FLIGHT_MIN_BYTES, and need no alignment.
struct holdup_flight_options {
    size_t size;  // sizeof(struct holdup_flight_options)
    void *events; // The ring.
    size_t events_bytes;
    void *names; // Names, call stacks and the recorder itself, which no wrap overwrites.
    size_t names_bytes;
    unsigned overflow; // holdup_overflow: what a full ring does.
    unsigned reserved;
};

// observed = stored + dropped + oversized, and stored = retained + overwritten.
struct holdup_flight_counts {
    size_t size;          // sizeof(struct holdup_flight_counts)
    uint64_t observed;    // Offered to the recorder.
    uint64_t stored;      // Taken into it.
    uint64_t retained;    // Still there.
    uint64_t overwritten; // Gave way to newer events.
    uint64_t dropped;     // Refused for want of room.
    uint64_t oversized;   // Larger than the whole ring.
};

// Whether events are being recorded just now, by a collector or by holdup_start.
HOLDUP_INLINE_ int holdup_is_recording(void)
{
    const struct holdup_table *table = holdup_find_();
    return table && table->is_recording();
}

// Asks the collector of `holdup record --flight` to write a snapshot. `reason` may be NULL.
HOLDUP_INLINE_ void holdup_request_snapshot(const char *reason)
{
    HOLDUP_CALL_(text(HOLDUP_TEXT_SNAPSHOT_REASON, reason, HOLDUP_TERMINATED, 0, 0));
}

// Records this process, but not its children, until holdup_stop or exit. Starts one thread.
// -EBUSY: it is being recorded already, or has a collector. -EINVAL: the options are wrong.
HOLDUP_INLINE_ int holdup_start(const struct holdup_options *options)
{
    const struct holdup_table *table = holdup_find_();
    return table ? table->start(options) : -ENOSYS;
}

// Finishes the trace. Returns the error that ended the recording early, if one did, or -ESRCH
// where this process has no recording from holdup_start.
HOLDUP_INLINE_ int holdup_stop(void)
{
    const struct holdup_table *table = holdup_find_();
    return table ? table->stop() : -ENOSYS;
}

// Makes an empty flight recorder for holdup_start. It lives wholly in the two buffers: to be rid
// of it, stop the recording and free them.
HOLDUP_INLINE_ int holdup_flight_create(struct holdup_flight **flight,
                                        const struct holdup_flight_options *options)
{
    const struct holdup_table *table = holdup_find_();
    return table ? table->flight_create(flight, options) : -ENOSYS;
}

// Writes what a stopped recorder holds as an ordinary trace, and keeps it. `output` and `counts`
// may each be NULL. -EBUSY: it is still recording.
HOLDUP_INLINE_ int holdup_flight_snapshot(struct holdup_flight *flight,
                                          const struct holdup_output *output,
                                          struct holdup_flight_counts *counts)
{
    const struct holdup_table *table = holdup_find_();
    return table ? table->flight_snapshot(flight, output, counts) : -ENOSYS;
}

// Empties a stopped recorder and zeroes its counts. holdup_start refuses one that holds a
// recording, with -ENOTEMPTY.
HOLDUP_INLINE_ int holdup_flight_reset(struct holdup_flight *flight)
{
    const struct holdup_table *table = holdup_find_();
    return table ? table->flight_reset(flight) : -ENOSYS;
}

#endif
