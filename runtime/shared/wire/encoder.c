#include "runtime/shared/wire/encoder.h"

#include <string.h>

#include "runtime/shared/base/memory.h"

struct lane *encoder_add_lane(struct encoder *encoder)
{
    struct lane *lane = memory_zeroed(1, sizeof *lane);
    lane->pen.lane = lane;
    *ARRAY_ADD(&encoder->lanes) = lane;
    return lane;
}

void encoder_retire_lane(struct lane *lane)
{
    lane->is_retired = true;
}

static void make_room(struct encoder *encoder, struct lane *lane, size_t words)
{
    for (unsigned column = 0; column < COLUMN_COUNT; column++)
        *pen_place(&lane->pen, column) =
            buffer_reserve(&encoder->drafts[column], words * NUMBER_MAX_BYTES);
}

void lane_begin(struct encoder *encoder, struct lane *lane, size_t words)
{
    make_room(encoder, lane, words + 3);
    if (lane->is_open)
        return;
    lane->is_open = true;
    lane->pen.time = encoder->start_time;
    memset(&lane->history, 0, sizeof lane->history);
    lane_put_thread(lane, lane->process, lane->thread);
}

void lane_end(struct encoder *encoder, struct lane *lane)
{
    for (unsigned column = 0; column < COLUMN_COUNT; column++) {
        uint8_t *draft = encoder->drafts[column].bytes;
        size_t size = (size_t)(*pen_place(&lane->pen, column) - draft);
        buffer_append(&lane->columns[column], draft, size);
        encoder->size += size;
        *pen_place(&lane->pen, column) = draft;
    }
    encoder->end_time = GREATER(encoder->end_time, lane->pen.time);
}

void lane_put_thread(struct lane *lane, uint32_t process, uint32_t thread)
{
    lane->process = process;
    lane->thread = thread;
    pen_put_byte(&lane->pen, COLUMN_KIND, KIND_THREAD);
    pen_put_number(&lane->pen, COLUMN_NUMBER, process);
    pen_put_number(&lane->pen, COLUMN_NUMBER, thread);
}

void lane_put_text(struct encoder *encoder, struct lane *lane, struct text text)
{
    struct buffer *column = &lane->columns[COLUMN_NUMBER];
    lane_end(encoder, lane);
    text.length = LESSER(text.length, MAX_TEXT_BYTES);
    buffer_put_text(column, text);
    encoder->size += text.length;
}

void encoder_put(struct encoder *encoder, struct lane *lane, const struct event *event)
{
    lane_begin(encoder, lane, 4 + EVENT_MAX_FIELDS);
    if (event->process != lane->process || event->thread != lane->thread)
        lane_put_thread(lane, event->process, event->thread);
    pen_put_head(&lane->pen, event->type, event->detail, event->time / ENCODER_TIME_UNIT);
    for (unsigned i = 0; i < event_field_counts[event->type]; i++) {
        enum field_kind kind = event_field_kinds[event->type][i];
        if (kind != FIELD_TEXT)
            pen_put_field(&lane->pen, event->type, kind, event->fields[i],
                          i ? event->fields[i - 1] : 0);
        else
            lane_put_text(encoder, lane, event->fields[i] ? *event_text(event, i) : text_of(NULL));
    }
    lane_end(encoder, lane);
}

static uint64_t put_directory(struct encoder *encoder)
{
    uint64_t events = 0, lanes = 0;
    ARRAY_FOR_EACH (lane, &encoder->lanes) {
        events += lane_events(*lane);
        lanes += lane_events(*lane) > 0;
    }
    struct buffer *out = &encoder->block;
    buffer_put_number(out, encoder->start_time * ENCODER_TIME_UNIT);
    buffer_put_number(out, (encoder->end_time - encoder->start_time) * ENCODER_TIME_UNIT);
    buffer_put_number(out, ENCODER_TIME_UNIT);
    buffer_put_number(out, events);
    buffer_put_number(out, lanes);
    ARRAY_FOR_EACH (lane, &encoder->lanes)
        for (unsigned column = 0; lane_events(*lane) && column < COLUMN_COUNT; column++)
            buffer_put_number(out, (*lane)->columns[column].size);
    return events;
}

static void free_columns(struct lane *lane)
{
    for (unsigned column = 0; column < COLUMN_COUNT; column++)
        buffer_free(&lane->columns[column]);
}

static void clear_lanes(struct encoder *encoder)
{
    size_t kept = 0;
    ARRAY_FOR_EACH (entry, &encoder->lanes) {
        struct lane *lane = *entry;
        // A thread that was busy once must not keep its buffers for weeks.
        if (lane->is_retired || !lane_events(lane))
            free_columns(lane);
        for (unsigned column = 0; column < COLUMN_COUNT; column++)
            lane->columns[column].size = 0;
        lane->is_open = false;
        if (lane->is_retired)
            free(lane);
        else
            encoder->lanes.items[kept++] = lane;
    }
    encoder->lanes.count = kept;
}

struct block encoder_finish(struct encoder *encoder, uint64_t end_time)
{
    struct block block = {.kind = BLOCK_EVENTS,
                          .part_count = COLUMN_COUNT,
                          .noisy_parts = 1 << COLUMN_TIME | 1 << COLUMN_TIME_REST};
    encoder->end_time = GREATER(encoder->end_time, end_time / ENCODER_TIME_UNIT);
    encoder->block.size = 0;
    block.events = put_directory(encoder);
    for (unsigned column = 0; column < COLUMN_COUNT; column++) {
        ARRAY_FOR_EACH (lane, &encoder->lanes) {
            const struct buffer *bytes = &(*lane)->columns[column];
            if (lane_events(*lane))
                buffer_append(&encoder->block, bytes->bytes, bytes->size);
        }
        block.part_ends[column] = encoder->block.size;
    }
    clear_lanes(encoder);
    encoder->start_time = encoder->end_time;
    encoder->size = 0;
    block.bytes = encoder->block.bytes;
    block.size = encoder->block.size;
    block.end_time = encoder->end_time * ENCODER_TIME_UNIT;
    return block;
}

void encoder_free(struct encoder *encoder)
{
    ARRAY_FOR_EACH (lane, &encoder->lanes) {
        free_columns(*lane);
        free(*lane);
    }
    ARRAY_FREE(&encoder->lanes);
    for (unsigned column = 0; column < COLUMN_COUNT; column++)
        buffer_free(&encoder->drafts[column]);
    buffer_free(&encoder->block);
    *encoder = (struct encoder){0};
}
