#include "tools/collect/flight/split.h"

#include "runtime/shared/wire/decoder.h"
#include "runtime/shared/wire/encoder.h"

static size_t text_bytes(const struct event *event)
{
    const struct event_description *description = &event_descriptions[event->type];
    unsigned count = description->field_count;
    if (!count || description->fields[count - 1].kind != FIELD_TEXT)
        return 0;
    return ((const struct text *)(uintptr_t)event->fields[count - 1])->length;
}

void split_block(const struct block *block, size_t piece_bytes,
                 void (*emit)(void *context, const struct block *piece), void *context)
{
    struct decoder *decoder = decoder_create();
    struct events_span span = {0};
    bool is_open = decoder_open(decoder, block, &span);
    uint64_t start = span.start_time / ENCODER_TIME_UNIT;
    struct encoder encoder = {.start_time = start, .end_time = start};
    struct lane *lane = encoder_add_lane(&encoder);
    struct block piece;
    const struct event *events;
    bool is_empty = true;
    for (size_t count; is_open && (count = decoder_next(decoder, &events));) {
        for (size_t i = 0; i < count; i++) {
            if (!is_empty && encoder.size + text_bytes(&events[i]) >= piece_bytes) {
                piece = encoder_finish(&encoder, 0);
                emit(context, &piece);
            }
            encoder_put(&encoder, lane, &events[i]);
            is_empty = false;
        }
    }
    piece = encoder_finish(&encoder, span.end_time);
    emit(context, &piece);
    encoder_free(&encoder);
    decoder_destroy(decoder);
}
