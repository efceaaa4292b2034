#include <string.h>

#include "runtime/shared/base/hash.h"
#include "runtime/shared/wire/decoder.h"
#include "runtime/shared/wire/encoder.h"
#include "tests/unit/unit.h"

enum { EVENTS = 5000, LANES = 7 };

static uint64_t seed;
static struct event history[EVENTS];
static const struct text texts[] = {{"", 0}, {"plain", 5}, {"a\0\xff\n", 4}};

static uint64_t next_random(void)
{
    return hash_word(++seed);
}

// Small and large values alike, since each length of number takes its own path.
static uint64_t random_magnitude(unsigned bits)
{
    return next_random() >> (63 - next_random() % bits);
}

static uint64_t random_field(enum field_kind kind)
{
    if (kind == FIELD_TEXT)
        return (uintptr_t)&texts[next_random() % COUNT_OF(texts)];
    if (kind == FIELD_ADDRESS && next_random() % 2)
        return 0x7f0000001000 + next_random() % 400 * 16;
    bool is_id = kind >= FIELD_STACK && kind <= FIELD_MODULE;
    return random_magnitude(is_id ? 32 : 64);
}

static struct block encode_random_history(struct encoder *encoder, struct lane **lanes,
                                          uint64_t *time)
{
    for (size_t i = 0; i < EVENTS; i++) {
        struct event *event = &history[i];
        *time += (1 + random_magnitude(20)) * ENCODER_TIME_UNIT;
        *event = (struct event){
            .time = *time, .process = next_random() % 50 == 0, .thread = next_random() % 3};
        do
            event->type = next_random() % EVENT_TYPE_LIMIT;
        while (!event_descriptions[event->type].name);
        event->detail = next_random() % 4 ? 0 : (uint8_t)next_random();
        for (unsigned field = 0; field < event_field_counts[event->type]; field++)
            event->fields[field] = random_field(event_field_kinds[event->type][field]);
        encoder_put(encoder, lanes[next_random() % LANES], event);
    }
    return encoder_finish(encoder, *time);
}

static void assert_same_event(const struct event *got, const struct event *wanted)
{
    bool same = got->time == wanted->time && got->process == wanted->process &&
                got->thread == wanted->thread && got->type == wanted->type &&
                got->detail == wanted->detail;
    for (unsigned i = 0; same && i < event_field_counts[got->type]; i++) {
        const struct text *a = event_text(got, i), *b = event_text(wanted, i);
        same = event_field_kinds[got->type][i] != FIELD_TEXT
                   ? got->fields[i] == wanted->fields[i]
                   : a->length == b->length && memcmp(a->bytes, b->bytes, a->length) == 0;
    }
    if (!same)
        ck_abort_msg("event %td differs", wanted - history);
}

START_TEST(random_events_come_back_whole_and_in_order)
{
    struct encoder encoder = {0};
    struct decoder *decoder = decoder_create();
    struct lane *lanes[LANES];
    uint64_t time = 0;
    seed = (uint64_t)_i << 32;
    for (size_t i = 0; i < LANES; i++)
        lanes[i] = encoder_add_lane(&encoder);
    for (int round = 0; round < 3; round++) {
        struct block block = encode_random_history(&encoder, lanes, &time);
        struct events_span span;
        const struct event *events;
        size_t total = 0;
        ck_assert(decoder_open(decoder, &block, &span));
        ck_assert_uint_eq(span.end_time, time);
        for (size_t count; (count = decoder_next(decoder, &events));)
            for (size_t i = 0; i < count; i++)
                assert_same_event(&events[i], &history[total++]);
        ck_assert_uint_eq(total, EVENTS);
        ck_assert(!decoder_failed(decoder));
    }
    decoder_destroy(decoder);
    encoder_free(&encoder);
}
END_TEST

START_TEST(damaged_blocks_give_only_ordered_events_within_their_span)
{
    struct encoder encoder = {0};
    struct decoder *decoder = decoder_create();
    struct lane *lanes[LANES];
    uint64_t time = 0;
    unsigned refused = 0;
    for (size_t i = 0; i < LANES; i++)
        lanes[i] = encoder_add_lane(&encoder);
    struct block block = encode_random_history(&encoder, lanes, &time);
    for (int round = 0; round < 300; round++) {
        uint8_t *byte = &encoder.block.bytes[next_random() % (round % 2 ? block.size : 200)];
        uint8_t original = *byte;
        *byte = (uint8_t)next_random();
        struct events_span span;
        const struct event *events;
        decoder_open(decoder, &block, &span);
        uint64_t last = span.start_time;
        for (size_t count; (count = decoder_next(decoder, &events));)
            for (size_t i = 0; i < count; last = events[i++].time)
                if (events[i].time < last || events[i].time > span.end_time)
                    ck_abort_msg("a time is out of order");
        refused += decoder_failed(decoder);
        *byte = original;
    }
    ck_assert_uint_gt(refused, 100);
    decoder_destroy(decoder);
    encoder_free(&encoder);
}
END_TEST

UNIT_SUITE(codec)
{
    tcase_add_loop_test(tests, random_events_come_back_whole_and_in_order, 0, 5);
    tcase_add_test(tests, damaged_blocks_give_only_ordered_events_within_their_span);
}
