// Turns a BLOCK_EVENTS back into events, in the order of their times. Accepts any bytes.
// Ids of definitions come out as they were stored, below 2^32: the caller checks that they exist.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "runtime/shared/wire/event.h"
#include "runtime/shared/wire/format.h"
#include "runtime/shared/wire/schema.h"

enum { DECODER_BATCH = 256 };

struct decoder;

struct events_span {
    uint64_t start_time, end_time, events;
};

// Room for decoded events, and what it holds.
struct event_batch {
    struct event *events;
    struct text *texts; // Those that the events point to, in order.
    size_t capacity;    // Of both.
    size_t count, text_count;
    uint32_t highest_ids[FIELD_MODULE + 1]; // By the kind of field.
};

struct decoder *decoder_create(void);
void decoder_destroy(struct decoder *decoder);
// For blocks that another version of holdup may have written.
void decoder_use_schema(struct decoder *decoder, const struct schema *schema);

// The block's bytes must stay in place until its last batch is used. False if it is malformed.
bool decoder_open(struct decoder *decoder, const struct block *block, struct events_span *span);
// Returns up to DECODER_BATCH events, valid with their texts until the next call; 0 at the end.
size_t decoder_next(struct decoder *decoder, const struct event **events);
// The same into the caller's room.
size_t decoder_fill(struct decoder *decoder, struct event_batch *batch);
// Whether the block has proved malformed since it was opened.
bool decoder_failed(const struct decoder *decoder);
