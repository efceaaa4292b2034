// Turns events into a BLOCK_EVENTS. For the drain and for tests; never for a hook.
//
// Events go into lanes, each in the order of its own times. Between lanes, the decoder puts the
// earlier time first, and at equal times the lane that was added first.
#pragma once

#include <stdbool.h>

#include "runtime/shared/base/array.h"
#include "runtime/shared/wire/columns.h"
#include "runtime/shared/wire/format.h"

// Finer than the cost of reading the clock, and two bits an event cheaper than nanoseconds.
enum { ENCODER_TIME_UNIT = 4 };

// Where a lane is being written. A loop works on a local copy, which byte stores cannot alias.
// Registers are few, so the copy has only the columns that get a byte for nearly every event.
struct pen {
    uint8_t *kinds, *times, *slots;
    uint64_t time; // In units.
    struct lane *lane;
};

struct lane {
    struct pen pen;
    uint8_t *next[COLUMN_COUNT]; // Of the other columns.
    uint32_t process, thread;
    bool is_open; // Has begun in the current block.
    bool is_retired;
    struct buffer columns[COLUMN_COUNT];
    struct lane_history history;
};

// A zeroed encoder is ready for a block that starts at time 0.
struct encoder {
    ARRAY(struct lane *) lanes;
    uint64_t start_time; // In units.
    uint64_t end_time;
    size_t size; // Of the current block so far, about.
    // Where the pen writes. Room for the worst case in each of thousands of lanes would be costly.
    struct buffer drafts[COLUMN_COUNT];
    struct buffer block;
};

struct lane *encoder_add_lane(struct encoder *encoder);
// The lane's events stay in the current block, after which it is freed.
void encoder_retire_lane(struct lane *lane);
// A time before the lane's last one, or before the block's start, is moved up to that.
void encoder_put(struct encoder *encoder, struct lane *lane, const struct event *event);
// Ends the block at `end_time` or its last event, and begins the next. Lasts until the next call.
struct block encoder_finish(struct encoder *encoder, uint64_t end_time);
void encoder_free(struct encoder *encoder);

// The fast way to put many events: pen_put_ calls, between lane_begin and lane_end, for one lane at
// a time. `words` bounds the events plus their fields, a text counting as one.
void lane_begin(struct encoder *encoder, struct lane *lane, size_t words);
void lane_end(struct encoder *encoder, struct lane *lane);
// Counts as three words.
void lane_put_thread(struct lane *lane, uint32_t process, uint32_t thread);
void lane_put_text(struct encoder *encoder, struct lane *lane, struct text text);

// In the current block, as of the last lane_end.
static inline size_t lane_events(const struct lane *lane)
{
    return lane->columns[COLUMN_TIME].size;
}

ALWAYS_INLINE uint8_t **pen_place(struct pen *pen, enum column column)
{
    return column == COLUMN_KIND   ? &pen->kinds
           : column == COLUMN_TIME ? &pen->times
           : column == COLUMN_SLOT ? &pen->slots
                                   : &pen->lane->next[column];
}

ALWAYS_INLINE void pen_put_number(struct pen *pen, enum column column, uint64_t number)
{
    *pen_place(pen, column) = number_write(*pen_place(pen, column), number);
}

ALWAYS_INLINE void pen_put_byte(struct pen *pen, enum column column, unsigned byte)
{
    *(*pen_place(pen, column))++ = (uint8_t)byte;
}

// `time` is in units.
ALWAYS_INLINE void pen_put_head(struct pen *pen, unsigned type, uint8_t detail, uint64_t time)
{
    uint64_t step = time - pen->time;
    if (LIKELY(pen->lane->history.details[type] == detail)) {
        pen_put_byte(pen, COLUMN_KIND, type);
    } else {
        pen->lane->history.details[type] = detail;
        pen_put_byte(pen, COLUMN_KIND, type | KIND_NEW_DETAIL);
        pen_put_byte(pen, COLUMN_KIND, detail);
    }
    if (LIKELY(step < TIME_TWO_BYTES)) {
        pen_put_byte(pen, COLUMN_TIME, (unsigned)step);
    } else if (time < pen->time) {
        pen_put_byte(pen, COLUMN_TIME, 0);
        return;
    } else if (step < TIME_TWO_BYTE_LIMIT) {
        pen_put_byte(pen, COLUMN_TIME, TIME_TWO_BYTES + (unsigned)(step - TIME_TWO_BYTES) / 256);
        pen_put_byte(pen, COLUMN_TIME_REST, (unsigned)(step - TIME_TWO_BYTES) % 256);
    } else {
        pen_put_byte(pen, COLUMN_TIME, TIME_NUMBER);
        pen_put_number(pen, COLUMN_TIME_REST, step);
    }
    pen->time = time;
}

ALWAYS_INLINE void pen_put_address(struct pen *pen, unsigned type, uint64_t previous,
                                   uint64_t address)
{
    unsigned slot = address_slot(address);
    if (LIKELY(pen->lane->history.recent[slot] == address)) {
        pen_put_byte(pen, COLUMN_SLOT, slot);
        return;
    }
    unsigned class = address_class(type, previous);
    uint64_t distance = address - pen->lane->history.missed[class];
    pen->lane->history.recent[slot] = pen->lane->history.missed[class] = address;
    pen_put_byte(pen, COLUMN_SLOT, SLOT_MISS);
    pen_put_number(pen, COLUMN_ADDRESS, distance_encode(distance));
}

// Any field but a text. `previous` is the value of the field before it, or 0.
ALWAYS_INLINE void pen_put_field(struct pen *pen, unsigned type, enum field_kind kind,
                                 uint64_t value, uint64_t previous)
{
    if (kind == FIELD_ADDRESS)
        pen_put_address(pen, type, previous, value);
    else if (kind == FIELD_NUMBER)
        pen_put_number(pen, COLUMN_NUMBER, value);
    else if (kind == FIELD_SIGNED)
        pen_put_number(pen, COLUMN_NUMBER, zigzag_encode((int64_t)value));
    else if (kind == FIELD_REAL) // Round values end in zero bytes, which the swap makes free.
        pen_put_number(pen, COLUMN_NUMBER, __builtin_bswap64(value));
    else
        pen_put_number(pen, COLUMN_ID, value);
}
