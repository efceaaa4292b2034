#include "runtime/shared/wire/decoder.h"

#include <string.h>

#include "runtime/shared/base/array.h"
#include "runtime/shared/base/memory.h"
#include "runtime/shared/wire/columns.h"

struct lane_reader {
    struct {
        const uint8_t *next, *end;
    } columns[COLUMN_COUNT];
    uint32_t process, thread;
    bool failed;
    struct lane_history history;
};

// A lane's next event: its time in units from the block's start, above the lane's number. One
// comparison then orders by both.
typedef uint64_t turn;
enum { LANE_BITS = 15, MAX_TIME_UNIT = 1000000 };
// Another core may have read the caller's room last.
enum { WRITTEN_AHEAD_BYTES = 32 * sizeof(struct event) };
#define NO_TURN UINT64_MAX
_Static_assert(MAX_LANES == 1 << LANE_BITS, "a turn holds any lane's number");

struct decoder {
    ARRAY(struct lane_reader) lanes;
    ARRAY(turn) turns; // A binary heap, the earliest first, padded with NO_TURN.
    uint64_t start_time, time_unit, last_unit;
    uint64_t events_left;
    bool failed;
    struct event events[DECODER_BATCH];
    struct text texts[DECODER_BATCH];
    struct schema schema;
};

struct decoder *decoder_create(void)
{
    return memory_zeroed(1, sizeof(struct decoder));
}

void decoder_destroy(struct decoder *decoder)
{
    if (!decoder)
        return;
    ARRAY_FREE(&decoder->lanes);
    ARRAY_FREE(&decoder->turns);
    free(decoder);
}

void decoder_use_schema(struct decoder *decoder, const struct schema *schema)
{
    decoder->schema = *schema;
}

bool decoder_failed(const struct decoder *decoder)
{
    return decoder->failed;
}

ALWAYS_INLINE unsigned read_byte(struct lane_reader *lane, enum column column)
{
    if (LIKELY(lane->columns[column].next < lane->columns[column].end))
        return *lane->columns[column].next++;
    lane->failed = true;
    return 0;
}

static NOINLINE uint64_t read_number_by_bytes(struct lane_reader *lane, enum column column)
{
    struct cursor cursor = {lane->columns[column].next, lane->columns[column].end, false};
    uint64_t number = cursor_number(&cursor);
    lane->columns[column].next = cursor.next;
    lane->failed |= cursor.failed;
    return number;
}

ALWAYS_INLINE uint64_t read_number(struct lane_reader *lane, enum column column)
{
    // Lengths follow no pattern, so up to four bytes are read without a branch on them.
    const uint8_t *next = lane->columns[column].next;
    uint32_t word = UINT32_MAX;
    if (LIKELY(lane->columns[column].end - next >= (ptrdiff_t)sizeof word))
        memcpy(&word, next, sizeof word);
    uint32_t ends = ~word & 0x80808080;
    if (UNLIKELY(!ends))
        return read_number_by_bytes(lane, column);
    lane->columns[column].next = next + __builtin_ctz(ends) / 8 + 1;
    word &= (ends ^ (ends - 1)) & 0x7f7f7f7f;
    word -= (word & 0x7f007f00) >> 1;
    return (word & 0x3fff) | word >> 16 << 14;
}

ALWAYS_INLINE uint64_t read_address(struct lane_reader *lane, unsigned type, uint64_t previous)
{
    unsigned slot = read_byte(lane, COLUMN_SLOT);
    if (slot != SLOT_MISS)
        return lane->history.recent[slot];
    uint64_t *missed = &lane->history.missed[address_class(type, previous)];
    *missed += distance_decode(read_number(lane, COLUMN_ADDRESS));
    lane->history.recent[address_slot(*missed)] = *missed;
    return *missed;
}

static uint64_t read_text(struct lane_reader *lane, struct text *text)
{
    struct cursor cursor = {lane->columns[COLUMN_NUMBER].next, lane->columns[COLUMN_NUMBER].end,
                            false};
    *text = cursor_text(&cursor);
    lane->columns[COLUMN_NUMBER].next = cursor.next;
    lane->failed |= cursor.failed || text->length > MAX_TEXT_BYTES;
    return (uintptr_t)text;
}

ALWAYS_INLINE uint32_t read_id(struct lane_reader *lane, uint32_t *highest)
{
    uint32_t id = (uint32_t)read_number(lane, COLUMN_ID);
    *highest = GREATER(*highest, id);
    return id;
}

// `previous` is the value of the field before it, or 0.
ALWAYS_INLINE uint64_t read_field(struct lane_reader *lane, unsigned type, enum field_kind kind,
                                  uint64_t previous, struct event_batch *batch)
{
    if (kind == FIELD_ADDRESS)
        return read_address(lane, type, previous);
    if (kind == FIELD_NUMBER)
        return read_number(lane, COLUMN_NUMBER);
    if (kind == FIELD_SIGNED)
        return (uint64_t)zigzag_decode(read_number(lane, COLUMN_NUMBER));
    if (kind == FIELD_REAL)
        return __builtin_bswap64(read_number(lane, COLUMN_NUMBER));
    if (kind == FIELD_TEXT)
        return read_text(lane, &batch->texts[batch->text_count++]);
    return read_id(lane, &batch->highest_ids[kind]);
}

ALWAYS_INLINE void read_fields(struct lane_reader *lane, unsigned type, struct event *event,
                               struct event_batch *batch)
{
    uint64_t value = 0;
#pragma GCC unroll 5
    for (unsigned i = 0; i < event_field_counts[type]; i++)
        event->fields[i] = value = read_field(lane, type, event_field_kinds[type][i], value, batch);
}

static NOINLINE void read_rare_fields(struct lane_reader *lane, unsigned type, struct event *event,
                                      struct event_batch *batch)
{
    if (event_descriptions[type].name)
        read_fields(lane, type, event, batch);
    else
        lane->failed = true;
}

// An event that is not known becomes a notice, so that no report is silent about it.
static NOINLINE void read_foreign_fields(struct lane_reader *lane,
                                         const struct stored_layout *layout, struct event *event,
                                         struct event_batch *batch)
{
    struct text text = text_of(
        layout->is_known
            ? ""
            : "Events that this holdup does not know were skipped; a newer holdup reads them.");
    uint64_t value = 0;
    lane->failed |= !layout->exists;
    memset(event->fields, 0, sizeof event->fields);
    for (unsigned i = 0; i < layout->field_count; i++) {
        enum field_kind kind = layout->fields[i].kind;
        unsigned place = layout->fields[i].place;
        struct text read;
        struct event_batch room = {.texts = &read};
        value = read_field(lane, event->type, kind, value, &room);
        if (place == SCHEMA_UNKNOWN_FIELD)
            continue;
        event->fields[place] = value;
        if (kind == FIELD_TEXT)
            text = read;
        else
            batch->highest_ids[kind] = GREATER(batch->highest_ids[kind], room.highest_ids[kind]);
    }
    if (!layout->is_known) {
        event->type = EVENT_NOTICE;
        event->detail = 0;
    }
    unsigned count = event_field_counts[event->type];
    if (count && event_field_kinds[event->type][count - 1] == FIELD_TEXT) {
        batch->texts[batch->text_count] = text;
        event->fields[count - 1] = (uintptr_t)&batch->texts[batch->text_count++];
    }
}

// Reads what precedes an event's fields, where `kind` is more than its type.
static unsigned read_long_head(struct lane_reader *lane, unsigned kind)
{
    for (; kind == KIND_THREAD; kind = read_byte(lane, COLUMN_KIND)) {
        lane->process = (uint32_t)read_number(lane, COLUMN_NUMBER);
        lane->thread = (uint32_t)read_number(lane, COLUMN_NUMBER);
    }
    unsigned type = kind & ~(unsigned)KIND_NEW_DETAIL;
    if (type >= EVENT_TYPE_LIMIT)
        return 0;
    if (kind & KIND_NEW_DETAIL)
        lane->history.details[type] = (uint8_t)read_byte(lane, COLUMN_KIND);
    return type;
}

ALWAYS_INLINE void read_event(const struct schema *schema, struct lane_reader *lane,
                              struct event *event, struct event_batch *batch)
{
    unsigned type = read_byte(lane, COLUMN_KIND);
    if (UNLIKELY(type >= EVENT_TYPE_LIMIT))
        type = read_long_head(lane, type);
    event->process = lane->process;
    event->thread = lane->thread;
    event->type = (uint8_t)type;
    event->detail = lane->history.details[type];
    if (UNLIKELY(schema->layouts[type].differs)) {
        read_foreign_fields(lane, &schema->layouts[type], event, batch);
        return;
    }
#define READ_FREQUENT(frequent)                    \
    case frequent:                                 \
        read_fields(lane, frequent, event, batch); \
        break;
    switch (type) {
        FREQUENT_EVENTS(READ_FREQUENT)
    default:
        read_rare_fields(lane, type, event, batch);
    }
}

ALWAYS_INLINE turn next_turn(struct decoder *decoder, struct lane_reader *lane, turn last)
{
    if (UNLIKELY(lane->columns[COLUMN_TIME].next == lane->columns[COLUMN_TIME].end))
        return NO_TURN;
    uint64_t step = *lane->columns[COLUMN_TIME].next++;
    if (step == TIME_NUMBER)
        step = read_number(lane, COLUMN_TIME_REST);
    else if (step >= TIME_TWO_BYTES)
        step = TIME_TWO_BYTES + (step - TIME_TWO_BYTES) * 256 + read_byte(lane, COLUMN_TIME_REST);
    if (LIKELY(step <= decoder->last_unit - (last >> LANE_BITS)))
        return last + (step << LANE_BITS);
    decoder->failed = true;
    return NO_TURN;
}

ALWAYS_INLINE void sift_down(turn *turns, size_t count, size_t place, turn moving)
{
    for (size_t child; (child = 2 * place + 1) < count; place = child) {
        child += turns[child + 1] < turns[child];
        if (moving <= turns[child])
            break;
        turns[place] = turns[child];
    }
    turns[place] = moving;
}

static bool read_directory(struct decoder *decoder, struct cursor *cursor)
{
    struct cursor sizes = *cursor;
    for (size_t i = 0; i < decoder->lanes.count * COLUMN_COUNT; i++)
        cursor_number(cursor);
    const uint8_t *starts[COLUMN_COUNT + 1] = {cursor->next};
    uint64_t totals[COLUMN_COUNT] = {0}, left = (uint64_t)(cursor->end - cursor->next);
    struct cursor again = sizes;
    for (size_t i = 0; i < decoder->lanes.count * COLUMN_COUNT; i++) {
        uint64_t size = cursor_number(&sizes);
        if (size > left)
            return false;
        left -= size;
        totals[i % COLUMN_COUNT] += size;
    }
    for (unsigned column = 0; column < COLUMN_COUNT; column++)
        starts[column + 1] = starts[column] + totals[column];
    ARRAY_FOR_EACH (lane, &decoder->lanes) {
        for (unsigned column = 0; column < COLUMN_COUNT; column++) {
            lane->columns[column].next = starts[column];
            lane->columns[column].end = starts[column] += cursor_number(&again);
        }
    }
    return !cursor->failed && totals[COLUMN_TIME] == decoder->events_left;
}

bool decoder_open(struct decoder *decoder, const struct block *block, struct events_span *span)
{
    struct cursor cursor = cursor_over(block->bytes, block->size);
    decoder->start_time = cursor_number(&cursor);
    uint64_t length = cursor_number(&cursor);
    decoder->time_unit = cursor_number(&cursor);
    decoder->events_left = cursor_number(&cursor);
    uint64_t lanes = cursor_number(&cursor);
    *span = (struct events_span){decoder->start_time, decoder->start_time + length,
                                 decoder->events_left};
    decoder->failed = true;
    if (cursor.failed || !decoder->time_unit || decoder->time_unit > MAX_TIME_UNIT ||
        decoder->start_time > INT64_MAX / 2 || length > INT64_MAX / 2 || lanes > MAX_LANES ||
        lanes * COLUMN_COUNT > block->size)
        return false;
    decoder->last_unit = LESSER(length / decoder->time_unit, (NO_TURN >> LANE_BITS) - 1);
    decoder->lanes.count = decoder->turns.count = 0;
    ARRAY_EXTEND(&decoder->lanes, lanes);
    ARRAY_EXTEND(&decoder->turns, lanes + 2);
    if (!read_directory(decoder, &cursor))
        return false;
    decoder->failed = false;
    decoder->turns.items[lanes] = decoder->turns.items[lanes + 1] = NO_TURN;
    for (size_t lane = lanes; lane-- > 0;)
        sift_down(decoder->turns.items, lanes, lane,
                  next_turn(decoder, &decoder->lanes.items[lane], lane));
    return !decoder->failed;
}

size_t decoder_fill(struct decoder *decoder, struct event_batch *batch)
{
    *batch = (struct event_batch){batch->events, batch->texts, .capacity = batch->capacity};
    if (decoder->failed)
        return 0;
    turn *turns = decoder->turns.items;
    size_t wanted = LESSER(decoder->events_left, batch->capacity), count = 0;
    while (count < wanted && turns[0] != NO_TURN) {
        turn now = turns[0], others = LESSER(turns[1], turns[2]);
        struct lane_reader *lane = &decoder->lanes.items[now % MAX_LANES];
        do {
            struct event *event = &batch->events[count];
            PREFETCH_FOR_WRITING(event, WRITTEN_AHEAD_BYTES);
            event->time = decoder->start_time + (now >> LANE_BITS) * decoder->time_unit;
            read_event(&decoder->schema, lane, event, batch);
            if (UNLIKELY(lane->failed))
                break;
            now = next_turn(decoder, lane, now);
        } while (++count < wanted && now < others);
        if (UNLIKELY(lane->failed))
            break;
        sift_down(turns, decoder->lanes.count, 0, now);
    }
    decoder->failed |= count < wanted;
    decoder->events_left -= count;
    return batch->count = count;
}

size_t decoder_next(struct decoder *decoder, const struct event **events)
{
    *events = decoder->events;
    return decoder_fill(
        decoder, &(struct event_batch){decoder->events, decoder->texts, .capacity = DECODER_BATCH});
}
