// The structs of holdup_start and of the flight recorder. Part of <holdup.h>.
//
// Zero a struct, set its size, and then set what you need.
#ifndef HOLDUP_OPTIONS_H
#define HOLDUP_OPTIONS_H

#include <stddef.h>
#include <stdint.h>

struct holdup_flight;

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

#endif
