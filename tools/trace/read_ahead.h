// Reads, unpacks and decodes a trace a little ahead of whoever uses it. For a file, and with a
// second core, a thread of its own does that. Accepts any bytes, and takes bounded memory.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "runtime/shared/wire/decoder.h"
#include "tools/trace/reader.h"

// A block, or for a BLOCK_EVENTS a part of it.
struct parcel {
    struct block block; // Of a BLOCK_EVENTS, the kind alone.
    struct reader_status status;
    // Of a BLOCK_EVENTS:
    bool is_last;
    bool has_span, malformed;
    struct events_span span;
    struct event_batch batch; // The user may change the events.
};

struct read_ahead;

// The reader is taken until read_ahead_destroy. Blocks that start after `last_time` come without
// their events.
struct read_ahead *read_ahead_create(struct reader *reader, uint64_t last_time);
// The parcel is valid until the next call. NULL at the end.
const struct parcel *read_ahead_next(struct read_ahead *ahead);
// Counts the last parcel's block as damaged: its checksum held, but its contents made no sense.
void read_ahead_reject(struct read_ahead *ahead);
// Only once read_ahead_next has given NULL.
void read_ahead_destroy(struct read_ahead *ahead);
