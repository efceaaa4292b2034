// The ring and the triggers, on made-up events.
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/shared/wire/encoder.h"
#include "tests/unit/memory_trace.h"
#include "tests/unit/unit.h"
#include "tools/collect/flight/ring.h"
#include "tools/collect/flight/triggers.h"
#include "tools/model/heap/heap.h"
#include "tools/model/replay.h"

enum { ADDRESSES = 512, EVENTS = 20000 };

static const struct recording_info info = {.recorded = RECORD_ALL, .max_depth = 64};

struct bench {
    struct catalog *catalog;
    struct encoder encoder;
    struct lane *lane;
    uint64_t time;
};

// What a reader makes of a ring.
struct outcome {
    struct flight_counts counts;
    uint64_t events, live_bytes;
};

static void bench_open(struct bench *bench)
{
    *bench = (struct bench){.catalog = catalog_create()};
    bench->lane = encoder_add_lane(&bench->encoder);
}

static void bench_close(struct bench *bench)
{
    encoder_free(&bench->encoder);
    catalog_destroy(bench->catalog);
}

static void put(struct bench *bench, uint64_t step, struct event event)
{
    event.time = bench->time += step;
    event.process = 1;
    event.thread += 1;
    encoder_put(&bench->encoder, bench->lane, &event);
}

static void flush_to_ring(struct bench *bench, struct ring *ring)
{
    struct block block = encoder_finish(&bench->encoder, bench->time);
    ring_add(ring, &block);
}

static struct outcome read_back(struct bench *bench, struct ring *ring, uint64_t lost)
{
    int file = memfd_create("ring", MFD_CLOEXEC);
    struct writer *writer = writer_adopt(file, "ring");
    struct buffer body = {0};
    format_put_info(&body, &info);
    writer_put(writer, &(struct block){.kind = BLOCK_INFO, .bytes = body.bytes, .size = body.size});
    ring_write(ring, lost, writer);
    writer_put(writer, &(struct block){.kind = BLOCK_END});

    size_t size = writer_size(writer);
    ck_assert_int_eq(pread(file, buffer_reserve(&body, size), size, 0), size);
    struct reader *reader =
        reader_open_memory(body.bytes + body.size, size, &(struct reader_error){0});
    struct replay *replay = replay_create(bench->catalog, &info, NULL);
    struct heap *heap = model_attach(replay->model, &heap_part);
    replay_all(replay, reader);
    ck_assert(reader_status(reader).complete);
    ck_assert_uint_eq(replay->model->gaps, 0);
    struct outcome outcome = {replay->flight, replay->events, heap_live_bytes(heap, NULL)};
    struct flight_counts *counts = &outcome.counts;
    ck_assert_uint_eq(counts->observed, counts->stored + counts->dropped + counts->oversized);
    ck_assert_uint_eq(counts->stored, counts->retained + counts->overwritten);
    ck_assert_uint_eq(counts->retained, outcome.events);

    replay_destroy(replay);
    reader_close(reader);
    buffer_free(&body);
    ck_assert(writer_close(writer, &(struct failure){0}));
    return outcome;
}

START_TEST(live_bytes_survive_any_size_of_ring_and_block)
{
    unsigned seed = (unsigned)_i;
    struct bench bench;
    bench_open(&bench);
    uint64_t sizes[ADDRESSES] = {0}, live = 0, capacity = RING_MIN_BYTES + rand_r(&seed) % 30000;
    struct ring *ring = ring_create(capacity, OVERFLOW_OVERWRITE, bench.catalog, &info);
    for (int i = 1; i <= EVENTS; i++) {
        uint64_t slot = rand_r(&seed) % ADDRESSES, address = (slot + 1) << 16;
        uint64_t size = sizes[slot] ? 0 : 1 + rand_r(&seed) % 9999;
        put(&bench, 4000 + rand_r(&seed) % 9999,
            size ? (struct event){.type = EVENT_ALLOC, .alloc = {0, size, address}}
                 : (struct event){.type = EVENT_FREE, .free = {address}});
        live += size - sizes[slot];
        sizes[slot] = size;
        if (i < EVENTS && rand_r(&seed) % (300 << _i % 6))
            continue;
        flush_to_ring(&bench, ring);
        for (int idle = rand_r(&seed) % 4; idle > 0; idle--) {
            bench.time += 5001;
            flush_to_ring(&bench, ring);
        }
        struct outcome outcome = read_back(&bench, ring, 0);
        ck_assert_uint_eq(outcome.live_bytes, live);
        ck_assert_uint_eq(outcome.counts.stored, i);
        ck_assert_uint_gt(outcome.counts.retained, 0);
        ck_assert_uint_lt(outcome.counts.retained, capacity);
    }
    ck_assert_uint_gt(read_back(&bench, ring, 0).counts.overwritten, 0);
    ring_destroy(ring);
    bench_close(&bench);
}
END_TEST

START_TEST(only_an_event_larger_than_the_ring_is_oversized)
{
    struct bench bench;
    bench_open(&bench);
    struct ring *ring = ring_create(RING_MIN_BYTES, OVERFLOW_OVERWRITE, bench.catalog, &info);
    char noise[2 * RING_MIN_BYTES];
    unsigned seed = 1;
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = (char)(rand_r(&seed) >> 8);
    struct text text = {noise, sizeof noise};
    put(&bench, 100, (struct event){.type = EVENT_ALLOC, .alloc = {0, 30, 4096}});
    put(&bench, 100, (struct event){.type = EVENT_MESSAGE, .message.text = &text});
    put(&bench, 100, (struct event){.type = EVENT_ALLOC, .alloc = {0, 12, 8192}});
    flush_to_ring(&bench, ring);
    struct outcome outcome = read_back(&bench, ring, 5);
    ck_assert_uint_eq(outcome.counts.oversized, 1);
    ck_assert_uint_eq(outcome.counts.dropped, 5);
    ck_assert_uint_eq(outcome.counts.observed, 8);
    ck_assert_uint_eq(outcome.live_bytes, 42);
    ring_destroy(ring);
    bench_close(&bench);
}
END_TEST

START_TEST(idle_time_pushes_nothing_out)
{
    struct bench bench;
    bench_open(&bench);
    struct ring *ring = ring_create(RING_MIN_BYTES, _i, bench.catalog, &info);
    put(&bench, 100, (struct event){.type = EVENT_ALLOC, .alloc = {0, 30, 4096}});
    for (int second = 0; second < 3600; second++, bench.time += 1000000000)
        flush_to_ring(&bench, ring);
    ck_assert(!ring_has_stopped(ring));
    put(&bench, 100, (struct event){.type = EVENT_FREE, .free = {4096}});
    flush_to_ring(&bench, ring);
    ck_assert_uint_eq(read_back(&bench, ring, 0).counts.retained, 2);
    ring_destroy(ring);
    bench_close(&bench);
}
END_TEST

static const char *due_after(struct bench *bench, struct triggers *triggers, uint64_t pause)
{
    struct block block = encoder_finish(&bench->encoder, bench->time += pause);
    triggers_add(triggers, &block);
    triggers_tick(triggers, bench->time);
    const char *label = triggers_take(triggers);
    return label ? label : "none";
}

START_TEST(a_wait_that_the_rate_limit_holds_back_fires_later_and_once)
{
    struct bench bench;
    bench_open(&bench);
    struct trigger_options options = {.wait_ns = 1000, .interval_ns = 8000, .max_snapshots = 9};
    struct triggers *triggers = triggers_create(&options, bench.catalog, &info);
    put(&bench, 100, (struct event){.type = EVENT_LOCK_WAIT, .lock_wait.lock = 64});
    ck_assert_str_eq(due_after(&bench, triggers, 996), "none");
    put(&bench, 4, (struct event){.type = EVENT_LOCK_ACQUIRE, .lock_acquire.lock = 64});
    ck_assert_str_eq(due_after(&bench, triggers, 0), "wait");
    put(&bench, 100, (struct event){.type = EVENT_LOCK_WAIT, .thread = 1, .lock_wait.lock = 64});
    ck_assert_str_eq(due_after(&bench, triggers, 4000), "none");
    ck_assert_str_eq(due_after(&bench, triggers, 4000), "wait");
    ck_assert_str_eq(due_after(&bench, triggers, 40000), "none");
    triggers_destroy(triggers);
    bench_close(&bench);
}
END_TEST

START_TEST(a_heap_that_hovers_fires_once)
{
    struct bench bench;
    bench_open(&bench);
    struct trigger_options options = {.heap_bytes = 1000, .max_snapshots = 9};
    struct triggers *triggers = triggers_create(&options, bench.catalog, &info);
    static const uint64_t sizes[] = {999, 1000, 950, 1050, 500, 1000};
    static const char *const expected[] = {"none", "heap", "none", "none", "none", "heap"};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        if (i)
            put(&bench, 4000, (struct event){.type = EVENT_FREE, .free = {4096}});
        put(&bench, 4000, (struct event){.type = EVENT_ALLOC, .alloc = {0, sizes[i], 4096}});
        ck_assert_str_eq(due_after(&bench, triggers, 100), expected[i]);
    }
    triggers_destroy(triggers);
    bench_close(&bench);
}
END_TEST

UNIT_SUITE(flight)
{
    tcase_add_loop_test(tests, live_bytes_survive_any_size_of_ring_and_block, 0, 18);
    tcase_add_test(tests, only_an_event_larger_than_the_ring_is_oversized);
    tcase_add_loop_test(tests, idle_time_pushes_nothing_out, OVERFLOW_OVERWRITE, OVERFLOW_STOP + 1);
    tcase_add_test(tests, a_wait_that_the_rate_limit_holds_back_fires_later_and_once);
    tcase_add_test(tests, a_heap_that_hovers_fires_once);
}
