// Whole traces through replay_all, which reads ahead on a second core where there is one.
#include <sched.h>
#include <string.h>
#include <time.h>

#include "runtime/shared/wire/encoder.h"
#include "tests/unit/memory_trace.h"
#include "tests/unit/unit.h"
#include "tools/model/replay.h"

enum { BLOCKS = 40, EVENTS_PER_BLOCK = 5000, EVENT_NS = 100, LONG_TEXT_BYTES = 700000 };

enum mishap { NONE, ONE_CORE, SLOW_USER, REPEATED_BLOCK, MALFORMED_BLOCK, MISHAPS };

struct seen {
    enum mishap mishap;
    uint64_t events, wrong;
};

static void put_block(struct buffer *out, unsigned kind, const void *bytes, size_t size)
{
    struct block_header header = format_block_header(kind, CODEC_NONE, bytes, size, size);
    buffer_append(out, &header, sizeof header);
    buffer_append(out, bytes, size);
}

// Some are empty, and a few neighbours are large.
static size_t text_length(uint64_t number)
{
    return number % 50000 < 3 ? LONG_TEXT_BYTES : number % 5;
}

static void put_message(struct encoder *encoder, struct lane *lane, uint64_t number)
{
    static char letters[LONG_TEXT_BYTES];
    struct text text = {memset(letters, (int)(number % 251), text_length(number)),
                        text_length(number)};
    // No stack is defined, so each id is an unknown one.
    encoder_put(encoder, lane,
                &(struct event){number * EVENT_NS, 1, 1, EVENT_MESSAGE,
                                .message = {number % 9000 == 0, number, &text}});
}

static struct buffer make_trace(enum mishap mishap)
{
    struct buffer out = {0}, info = {0};
    struct file_header header = format_file_header();
    buffer_append(&out, &header, sizeof header);
    format_put_info(&info, &(struct recording_info){.mode = MODE_EXACT});
    put_block(&out, BLOCK_INFO, info.bytes, info.size);
    buffer_free(&info);
    struct encoder encoder = {0};
    struct lane *lanes[] = {encoder_add_lane(&encoder), encoder_add_lane(&encoder)};
    for (uint64_t number = 0, blocks = 0; blocks < BLOCKS; blocks++) {
        for (; number < (blocks + 1) * EVENTS_PER_BLOCK; number++)
            put_message(&encoder, lanes[number % 3 == 0], number);
        struct block block = encoder_finish(&encoder, number * EVENT_NS);
        put_block(&out, BLOCK_EVENTS, block.bytes, block.size);
        if (blocks == 7 && mishap >= REPEATED_BLOCK)
            put_block(&out, BLOCK_EVENTS, block.bytes, mishap == REPEATED_BLOCK ? block.size : 9);
    }
    encoder_free(&encoder);
    put_block(&out, BLOCK_END, "", 0);
    return out;
}

static bool is_message(const struct event *event, uint64_t number)
{
    const struct text *text = event->message.text;
    bool is_right = event->time == number * EVENT_NS && event->message.color == number &&
                    !event->message.stack && text->length == text_length(number);
    for (size_t i = 0; is_right && i < text->length; i++)
        is_right = (uint8_t)text->bytes[i] == number % 251;
    return is_right;
}

static void see(void *context, const struct event *events, size_t count)
{
    struct seen *seen = context;
    if (seen->mishap == SLOW_USER && !seen->events)
        nanosleep(&(struct timespec){.tv_nsec = 200000000}, NULL);
    for (size_t i = 0; i < count; i++)
        seen->wrong += !is_message(&events[i], seen->events++);
}

static void keep_one_core(void)
{
    cpu_set_t cores = {0};
    CPU_SET((size_t)sched_getcpu(), &cores);
    ck_assert_int_eq(sched_setaffinity(0, sizeof cores, &cores), 0);
}

START_TEST(every_event_comes_once_in_order_and_with_its_text)
{
    struct seen seen = {.mishap = (enum mishap)_i};
    if (seen.mishap == ONE_CORE)
        keep_one_core();
    cpu_set_t cores_before, cores_after;
    sched_getaffinity(0, sizeof cores_before, &cores_before);
    struct buffer trace = make_trace(seen.mishap);
    struct reader *reader = reader_open_memory(trace.bytes, trace.size, &(struct reader_error){0});
    struct catalog *catalog = catalog_create();
    struct replay *replay = replay_create(catalog, reader_info(reader), NULL);
    replay->observer = (struct replay_observer){.context = &seen, .events = see};
    replay_all(replay, reader);

    bool is_damaged = seen.mishap >= REPEATED_BLOCK;
    ck_assert_uint_eq(seen.events, (uint64_t)BLOCKS * EVENTS_PER_BLOCK);
    ck_assert_uint_eq(seen.wrong, 0);
    ck_assert_uint_eq(replay->model->gaps, is_damaged);
    ck_assert(reader_status(reader).complete == !is_damaged);
    ck_assert(!is_damaged || strstr(reader_warning(reader, 0), "damaged in 1 place"));
    ck_assert(!reader_warning(reader, is_damaged));
    sched_getaffinity(0, sizeof cores_after, &cores_after);
    ck_assert(CPU_EQUAL(&cores_before, &cores_after));
    replay_destroy(replay);
    catalog_destroy(catalog);
    reader_close(reader);
    buffer_free(&trace);
}

UNIT_SUITE(replay)
{
    tcase_add_loop_test(tests, every_event_comes_once_in_order_and_with_its_text, 0, MISHAPS);
}
