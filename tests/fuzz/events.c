// Any sequence of events in a well-formed trace, through the models and a report. The first events
// may be replaced by a checkpoint, as in a flight snapshot.
//
// The input is the report, the mode, and how many events the checkpoint takes. Then come events:
// the type, the detail, a byte for process and thread, the time step, and the fields, as numbers.
#include "runtime/shared/wire/encoder.h"
#include "tests/fuzz/fuzz.h"
#include "tools/model/api_parts.h"
#include "tools/model/heap/heap.h"
#include "tools/model/locks/locks.h"
#include "tools/model/replay.h"

enum { IDS = 6 };

static void put_block(void *trace, const struct block *block)
{
    struct block_header header =
        format_block_header(block->kind, CODEC_NONE, block->bytes, block->size, block->size);
    buffer_append(trace, &header, sizeof header);
    buffer_append(trace, block->bytes, block->size);
}

static struct block block_of(enum block_kind kind, const struct buffer *body)
{
    return (struct block){.kind = kind, .bytes = body->bytes, .size = body->size};
}

static void define(struct buffer *out, enum definition_tag tag, uint64_t id)
{
    struct buffer body = {0};
    buffer_put_number(&body, id);
    if (tag == DEFINE_NAME || tag == DEFINE_MODULE)
        buffer_put_text(&body, text_of((char[]){(char)('a' + id - 1), 0}));
    if (tag == DEFINE_MODULE)
        buffer_put_text(&body, text_of(""));
    if (tag == DEFINE_FRAME || tag == DEFINE_STACK) {
        buffer_put_number(&body, tag == DEFINE_FRAME ? id - 1 : (id + 1) / 2);
        buffer_put_number(&body, id);
    }
    for (int field = 0; tag == DEFINE_LOCATION && field < 5; field++)
        buffer_put_number(&body, id - 1);
    buffer_put_record(out, tag, &body);
    buffer_free(&body);
}

static struct block definitions(void)
{
    static struct buffer all;
    for (unsigned tag = DEFINE_NAME, is_new = !all.size; is_new && tag <= DEFINE_LOCATION; tag++)
        for (uint64_t id = 1; id <= IDS; id++)
            define(&all, tag, id);
    return block_of(BLOCK_DEFINITIONS, &all);
}

static void read_fields(struct cursor *input, struct event *event, struct text *text)
{
    const struct event_description *description = &event_descriptions[event->type];
    for (unsigned i = 0; i < description->field_count; i++) {
        enum field_kind kind = description->fields[i].kind;
        if (kind == FIELD_TEXT) {
            *text = cursor_text(input);
            event->fields[i] = (uintptr_t)text;
        } else if (kind == FIELD_REAL) {
            event->fields[i] = __builtin_bswap64(cursor_number(input));
        } else {
            bool is_id = kind >= FIELD_STACK;
            event->fields[i] = is_id ? cursor_number(input) % (IDS + 2) : cursor_number(input);
        }
    }
}

// Encodes up to `limit` events of the input as one block.
static struct block encode(struct cursor *input, struct encoder *encoder, uint64_t *time,
                           uint64_t limit)
{
    struct lane *lane = encoder_add_lane(encoder);
    for (uint64_t count = 0; count < limit && !input->failed; count++) {
        struct text text;
        struct event event = {.type = cursor_number(input) % EVENT_TYPE_LIMIT};
        if (!event_descriptions[event.type].name)
            continue;
        event.detail = (uint8_t)cursor_number(input);
        uint64_t who = cursor_number(input);
        event.thread = (who + 1) % 4;
        event.process = (who / 4 + 1) % 4;
        event.time = *time += cursor_number(input) % (1ULL << 44) * 100;
        read_fields(input, &event, &text);
        if (!input->failed)
            encoder_put(encoder, lane, &event);
    }
    return encoder_finish(encoder, *time);
}

static void put_checkpoint(struct buffer *trace, const struct recording_info *info,
                           struct block defined, struct block events)
{
    struct catalog *catalog = catalog_create();
    struct replay *replay = replay_create(catalog, info, NULL);
    model_attach(replay->model, &heap_part);
    model_attach(replay->model, &locks_part);
    model_attach_api_parts(replay->model);
    REQUIRE(replay_block(replay, &defined));
    replay_block(replay, &events); // Refused, like any block, if it spans weeks.
    model_save(replay->model, put_block, trace);
    replay_destroy(replay);
    catalog_destroy(catalog);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (size < 3)
        return 0;
    struct cursor input = cursor_over(bytes + 3, size - 3);
    struct recording_info info = {.recorded = RECORD_ALL, .max_depth = 64};
    if (bytes[1] % 4 == 1)
        info.mode = MODE_LIGHT, info.sample_bytes = 64;
    struct buffer trace = {0}, body = {0};
    struct file_header header = format_file_header();
    buffer_append(&trace, &header, sizeof header);
    format_put_info(&body, &info);
    struct block block = block_of(BLOCK_INFO, &body), defined = definitions();
    put_block(&trace, &block);
    put_block(&trace, &defined);

    struct encoder encoder = {0};
    uint64_t time = 0;
    if (bytes[2] % 2)
        put_checkpoint(&trace, &info, defined, encode(&input, &encoder, &time, bytes[2] / 2));
    block = encode(&input, &encoder, &time, UINT64_MAX);
    put_block(&trace, &block);
    put_block(&trace, &(struct block){.kind = BLOCK_END, .bytes = bytes});
    fuzz_report(bytes[0], &trace);

    encoder_free(&encoder);
    buffer_free(&body);
    buffer_free(&trace);
    return 0;
}
