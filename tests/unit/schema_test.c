#include <string.h>

#include "runtime/shared/wire/decoder.h"
#include "runtime/shared/wire/encoder.h"
#include "tests/unit/unit.h"

enum { LATER_EVENT = 119 };

// As a later holdup might write: an event of its own, and changes to two that are known.
static const char later_schema[] =
    "16 alloc NUMBER size COLOUR tint STACK stack ADDRESS address;"
    "59 message NUMBER color;"
    "119 later SIGNED a NUMBER b NUMBER c NUMBER d NUMBER e NUMBER f "
    "ADDRESS where TEXT text;";

static void put(struct encoder *encoder, struct lane *lane, unsigned type, const char *kinds,
                const uint64_t *values)
{
    lane_begin(encoder, lane, 16);
    pen_put_head(&lane->pen, type, 1, 5);
    for (size_t i = 0; kinds[i]; i++) {
        enum field_kind kind = kinds[i] == 'a'   ? FIELD_ADDRESS
                               : kinds[i] == 'i' ? FIELD_NAME
                                                 : FIELD_NUMBER;
        if (kinds[i] == 't')
            lane_put_text(encoder, lane, text_of("skipped"));
        else
            pen_put_field(&lane->pen, type, kind, values[i], i ? values[i - 1] : 0);
    }
    lane_end(encoder, lane);
}

START_TEST(a_later_trace_gives_what_is_known_and_tells_of_the_rest)
{
    struct encoder encoder = {0};
    struct lane *lane = encoder_add_lane(&encoder);
    put(&encoder, lane, LATER_EVENT, "nnnnnnat", (uint64_t[]){1, 2, 3, 4, 5, 6, 0x7000, 0});
    put(&encoder, lane, EVENT_ALLOC, "niia", (uint64_t[]){100, 900, 7, 0x7000});
    put(&encoder, lane, EVENT_MESSAGE, "n", (uint64_t[]){0xff00ff});
    struct block block = encoder_finish(&encoder, 100);
    struct schema schema;
    ck_assert(schema_parse(&schema, text_of(later_schema)));
    struct decoder *decoder = decoder_create();
    decoder_use_schema(decoder, &schema);
    struct event events[4];
    struct text texts[4];
    struct event_batch batch = {events, texts, .capacity = 4};
    ck_assert(decoder_open(decoder, &block, &(struct events_span){0}));
    ck_assert_uint_eq(decoder_fill(decoder, &batch), 3);
    ck_assert(!decoder_failed(decoder));

    ck_assert_uint_eq(events[0].type, EVENT_NOTICE);
    ck_assert(strstr(events[0].notice.text->bytes, "newer holdup"));
    ck_assert(events[1].type == EVENT_ALLOC && events[1].detail == 1);
    ck_assert(events[1].alloc.stack == 7 && events[1].alloc.size == 100);
    ck_assert_uint_eq(events[1].alloc.address, 0x7000);
    ck_assert(batch.highest_ids[FIELD_STACK] == 7 && batch.highest_ids[FIELD_NAME] == 0);
    ck_assert(events[2].message.stack == 0 && events[2].message.color == 0xff00ff);
    ck_assert_uint_eq(events[2].message.text->length, 0);
    decoder_destroy(decoder);
    encoder_free(&encoder);
}
END_TEST

START_TEST(own_events_take_the_fast_way)
{
    struct schema schema;
    ck_assert(schema_parse(&schema, text_of(schema_of_event_table)));
    for (unsigned code = 0; code < EVENT_TYPE_LIMIT; code++)
        ck_assert_uint_eq(schema.layouts[code].differs, !event_descriptions[code].name);
}
END_TEST

START_TEST(nothing_of_format_1_is_left_unread)
{
    struct schema schema;
    ck_assert(schema_parse(&schema, text_of(schema_of_format_1)));
    for (const struct stored_layout *layout = schema.layouts;
         layout < schema.layouts + EVENT_TYPE_LIMIT; layout++) {
        ck_assert(layout->is_known == layout->exists);
        for (unsigned i = 0; i < layout->field_count; i++)
            ck_assert_uint_ne(layout->fields[i].place, SCHEMA_UNKNOWN_FIELD);
    }
}
END_TEST

static const char *const malformed[] = {"",        "0 none;",         "120 high;",
                                        "1x bad;", "5 once;5 twice;", ";"};

START_TEST(a_malformed_schema_is_refused)
{
    struct schema schema;
    ck_assert(!schema_parse(&schema, text_of(malformed[_i])));
    ck_assert(!schema.layouts[EVENT_ALLOC].differs);
}
END_TEST

UNIT_SUITE(schema)
{
    tcase_add_test(tests, a_later_trace_gives_what_is_known_and_tells_of_the_rest);
    tcase_add_test(tests, own_events_take_the_fast_way);
    tcase_add_test(tests, nothing_of_format_1_is_left_unread);
    tcase_add_loop_test(tests, a_malformed_schema_is_refused, 0, COUNT_OF(malformed));
}
