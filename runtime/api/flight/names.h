// What a flight recorder keeps however often its ring wraps, in a fixed buffer: the definitions,
// and those overwritten events that still stand, such as the name of a thread or of a lock.
#pragma once

#include "runtime/shared/base/map.h"
#include "runtime/shared/wire/event.h"
#include "runtime/shared/wire/format.h"

// Besides these the buffer has definitions, with their own tags.
enum { NAMES_TAG_OBSOLETE = 0, NAMES_TAG_EVENT = 100 };

struct flight_names {
    uint8_t *bytes; // Records, as buffer_put_record writes them.
    size_t capacity, used, obsolete;
    // A definition may refer to any earlier one, so the first that does not fit is the last.
    bool lacks_stacks, lacks_definitions;
    bool lacks_events;
    // Only while recording:
    struct map offsets; // Of the events, plus one, by their subject.
    struct buffer scratch;
};

void flight_names_define(struct flight_names *names, const struct block *definitions);
// Takes a packed event that leaves the ring. `origin_ns` is the recording's start_monotonic_ns.
void flight_names_inherit(struct flight_names *names, const struct buffer *packed,
                          uint64_t origin_ns);
void flight_names_end_recording(struct flight_names *names);
