// Writes records into a region by hand, as the library would, and reads the drain's blocks back.
#include <string.h>
#include <sys/mman.h>

#include "runtime/shared/base/array.h"
#include "runtime/shared/drain/drain.h"
#include "runtime/shared/wire/clock.h"
#include "runtime/shared/wire/decoder.h"
#include "runtime/shared/wire/region.h"
#include "tests/unit/unit.h"

enum { REGION_BYTES = 8 << 20, SMALL_BLOCK_BYTES = 4096 };

struct test_writer {
    struct chunk *chunk;
    uint32_t process;
};

static struct region region;
static struct drain *drain;
static ARRAY(struct event) events;
static size_t largest_block;

static void take_block(void *unused, const struct block *block)
{
    (void)unused;
    if (block->kind != BLOCK_EVENTS)
        return;
    struct decoder *decoder = decoder_create();
    struct events_span span;
    const struct event *batch;
    ck_assert(decoder_open(decoder, block, &span));
    for (size_t count; (count = decoder_next(decoder, &batch));)
        for (size_t i = 0; i < count; i++)
            *ARRAY_ADD(&events) = batch[i];
    ck_assert(!decoder_failed(decoder));
    largest_block = GREATER(largest_block, block->size);
    decoder_destroy(decoder);
}

static void note_fork(void *unused, uint32_t process, uint32_t parent, uint32_t pid)
{
    (void)unused;
    drain_note(drain, &(struct event){.process = process,
                                      .type = EVENT_PROCESS_START,
                                      .process_start = {.pid = pid, .parent = parent}});
}

static void start(void)
{
    void *memory =
        mmap(NULL, REGION_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct drain_settings settings = {
        .recorded = RECORD_ALL, .monotonic_clock = true, .block_bytes = SMALL_BLOCK_BYTES};
    region = region_at(memory, REGION_BYTES);
    drain = drain_create(memory, REGION_BYTES, &settings,
                         &(struct drain_sink){.block = take_block, .forked = note_fork});
}

static void stop(void)
{
    drain_destroy(drain);
    munmap(region.header, REGION_BYTES);
    ARRAY_FREE(&events);
}

// Distinct by more than the trace's unit, so that the order of any two events is certain.
static uint64_t tick(void)
{
    uint64_t start = clock_ticks(false), now;
    while ((now = clock_ticks(false)) < start + 50)
        continue;
    return now;
}

static size_t vacant_chunks(void)
{
    size_t count = 0;
    for (uint32_t word = 0; word < region.chunk_count / 64; word++)
        count += (size_t)__builtin_popcountll(region.header->vacant[word]);
    return count;
}

static void append(struct test_writer *writer, const uint64_t *words, uint32_t count)
{
    if (!writer->chunk || writer->chunk->committed + count > CHUNK_WORDS) {
        uint32_t index = 0;
        while (!(region.header->vacant[index / 64] >> index % 64 & 1))
            index++;
        region.header->vacant[index / 64] ^= UINT64_C(1) << index % 64;
        region.chunks[index].claimed_at = (words[0] >> HEAD_ARGUMENT_SHIFT) - 1;
        region.chunks[index].process = writer->process;
        if (writer->chunk)
            writer->chunk->next = index + 1;
        else
            region.header->announced[index / 64] |= UINT64_C(1) << index % 64;
        writer->chunk = &region.chunks[index];
    }
    memcpy(writer->chunk->words + writer->chunk->committed, words, count * sizeof *words);
    writer->chunk->committed += count;
}

static void append_free(struct test_writer *writer, uint64_t address)
{
    append(writer, (uint64_t[]){record_head(EVENT_FREE, 0, tick()), address}, 2);
}

START_TEST(a_backlog_of_uneven_writers_comes_out_in_order_and_in_small_blocks)
{
    enum { EVENTS = 60000 };
    struct test_writer writers[3] = {{.process = 1}, {.process = 1}, {.process = 2}};
    for (uint64_t i = 0; i < EVENTS; i++)
        append_free(&writers[i % 97 == 0 ? 2 : i % 5 == 0], i);
    drain_flush(drain);
    ck_assert_uint_eq(events.count, EVENTS);
    for (uint64_t i = 0; i < EVENTS; i++)
        if (events.items[i].free.address != i)
            ck_abort_msg("event %ju is out of order", (uintmax_t)i);
    ck_assert_uint_lt(largest_block, (size_t)4 * SMALL_BLOCK_BYTES);
    ck_assert_uint_eq(vacant_chunks(), region.chunk_count - COUNT_OF(writers));
}
END_TEST

START_TEST(a_child_starts_at_its_fork_and_ends_after_its_last_event)
{
    struct test_writer parent = {.process = 1}, child = {.process = 2};
    append_free(&parent, 10);
    append(&child, (uint64_t[]){record_head(RECORD_FORK, 0, tick()), 1, 4242}, 3);
    append_free(&child, 20);
    drain_end_process(drain, 2, ENDING_EXITED, 7);
    drain_flush(drain);
    ck_assert_uint_eq(events.count, 4);
    ck_assert_uint_eq(events.items[0].free.address, 10);
    ck_assert_uint_eq(events.items[1].process_start.pid, 4242);
    ck_assert_uint_eq(events.items[2].free.address, 20);
    ck_assert_uint_eq(events.items[3].process_end.status, 7);
    ck_assert_uint_eq(vacant_chunks(), region.chunk_count - 1);
}
END_TEST

START_TEST(drops_and_nonsense_are_reported_as_loss)
{
    struct test_writer writer = {.process = 1};
    region.header->dropped[LOSS_POOL_FULL] = 5;
    append(&writer, (uint64_t[]){record_head(EVENT_TYPE_LIMIT - 1, 0, tick())}, 1);
    drain_sweep(drain);
    append_free(&writer, 30);
    drain_flush(drain);
    ck_assert_uint_eq(events.count, 3);
    ck_assert(events.items[0].detail == LOSS_POOL_FULL && events.items[0].lost.count == 5);
    ck_assert(events.items[1].detail == LOSS_CORRUPT_REGION && events.items[1].lost.count == 1);
    ck_assert_uint_eq(events.items[2].free.address, 30);
    ck_assert_uint_eq(drain_totals(drain)->dropped, 6);
}
END_TEST

START_TEST(a_wait_counts_before_it_ends_and_only_once)
{
    struct test_writer writer = {.process = 1};
    uint64_t wait[1 + EVENT_MAX_FIELDS] = {record_head(EVENT_LOCK_WAIT, 0, tick())};
    append(&writer, wait, 1U + event_field_counts[EVENT_LOCK_WAIT]);
    uint64_t passed = (record_head(0, 0, tick()) - wait[0]) >> HEAD_ARGUMENT_SHIFT;
    drain_sweep(drain);
    ck_assert_uint_eq(drain_totals(drain)->waits, 1);
    ck_assert_uint_ge(drain_totals(drain)->wait_ns, passed / 2);

    append(&writer, (uint64_t[]){record_head(EVENT_LOCK_ACQUIRE, 0, tick()), 0, 0}, 3);
    drain_flush(drain);
    ck_assert_uint_eq(drain_totals(drain)->waits, 1);
    ck_assert_uint_eq(drain_totals(drain)->wait_ns, events.items[1].time - events.items[0].time);
}
END_TEST

UNIT_SUITE(drain)
{
    tcase_add_checked_fixture(tests, start, stop);
    tcase_add_test(tests, a_backlog_of_uneven_writers_comes_out_in_order_and_in_small_blocks);
    tcase_add_test(tests, a_child_starts_at_its_fork_and_ends_after_its_last_event);
    tcase_add_test(tests, drops_and_nonsense_are_reported_as_loss);
    tcase_add_test(tests, a_wait_counts_before_it_ends_and_only_once);
}
