// The flight recorder: the newest blocks of events, compressed, within a bound.
//
// A block that leaves the ring is replayed into a model first, and that model is the checkpoint.
// So the checkpoint and the ring together always tell as much as a full trace's totals would.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "runtime/shared/wire/format.h"
#include "tools/collect/options.h"
#include "tools/trace/catalog.h"
#include "tools/trace/writer.h"

enum { RING_MIN_BYTES = 4 << 10 };

struct ring;
struct events_span;

// The largest block that suits a ring of this size, for drain_settings.
size_t ring_block_bytes(uint64_t capacity);
// How many stacks a recording with such a ring keeps apart, for drain_limit_definitions.
size_t ring_stack_limit(uint64_t capacity);
// For before the program starts, since ring_create ends the process where memory is short.
bool ring_would_fit(uint64_t capacity);

// The caller adds the definitions to the catalog, which must outlive the ring.
struct ring *ring_create(uint64_t capacity, enum overflow_policy policy, struct catalog *catalog,
                         const struct recording_info *info);
void ring_destroy(struct ring *ring);

// Takes a BLOCK_EVENTS from its producer.
void ring_add(struct ring *ring, const struct block *block);
// Takes one that is stored already. Unless `is_kept`, it goes straight to the checkpoint, and the
// ring must be empty.
void ring_add_packed(struct ring *ring, struct text packed, const struct events_span *span,
                     bool is_kept);
// Some of the stored blocks could not be read.
void ring_mark_gap(struct ring *ring);
// Whether OVERFLOW_STOP has begun to drop events.
bool ring_has_stopped(const struct ring *ring);
// Writes the counts, the checkpoint and the events. `lost` events never reached the ring.
void ring_write(struct ring *ring, uint64_t lost, struct writer *writer);
