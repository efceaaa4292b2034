// The table of live blocks, alone and at the size where the heap part prefetches from it.
#include "tests/unit/heap_script.h"
#include "tests/unit/unit.h"
#include "tools/model/heap/table.h"

enum { ADDRESSES = 5000, STEPS = 200000, MANY_BLOCKS = 600000, BATCH = 100 };

static const uint64_t strides[] = {1, 8, 16, 48, 4096, UINT64_C(1) << 32, UINT64_C(1) << 51};

static size_t longest_chain(const struct block_table *table)
{
    size_t longest = 0;
    for (uint64_t bucket = 0; bucket <= table->bucket_mask; bucket++) {
        size_t length = 0;
        for (uint32_t number = table->buckets[bucket]; number; number = table->records[number].next)
            length++;
        longest = GREATER(longest, length);
    }
    return longest;
}

START_TEST(churn_at_any_stride_keeps_every_block_in_little_room)
{
    static uint64_t added_at[ADDRESSES];
    struct block_table table = {0};
    uint64_t random = 1, live = 0, most = 0, wrong = 0, listed = 0;
    for (uint64_t step = 1; step <= STEPS; step++) {
        uint64_t place = heap_script_random(&random, ADDRESSES), address = place * strides[_i];
        uint32_t *link = block_table_reserve(&table, address);
        if (*link)
            wrong += block_table_remove(&table, link)->time != added_at[place];
        else
            block_table_add(&table, link, &(struct live_block){address, .time = step});
        live += added_at[place] ? UINT64_MAX : 1;
        added_at[place] = added_at[place] ? 0 : step;
        wrong += table.count != live;
        most = GREATER(most, live);
    }
    for (struct live_block *block = NULL; (block = block_table_next(&table, block)); listed++)
        wrong += block->time != added_at[block->address / strides[_i]];
    ck_assert_uint_eq(wrong, 0);
    ck_assert_uint_eq(listed, live);
    ck_assert_uint_lt(table.open_groups * RECORDS_PER_GROUP, most * 5 / 4);
    ck_assert_uint_le(longest_chain(&table), 8);
    block_table_free(&table);
}

// Two processes take turns, and two of every three blocks stay.
START_TEST(large_heaps_that_grow_in_batches_lose_nothing)
{
    struct heap_script script = heap_script_start(ORIGIN_EXEC);
    heap_script_spawn(&script, 2, ORIGIN_EXEC);
    struct event batch[2 * BATCH];
    for (uint64_t first = 0; first < (uint64_t)MANY_BLOCKS * 2; first += BATCH) {
        size_t count = 0;
        for (uint64_t block = first; block < first + BATCH; block++) {
            batch[count++] = HEAP_EVENT(1, ALLOC, 0, 1 + block % 3, 10, 32 * block);
            if (block % 3 == 0)
                batch[count++] = HEAP_EVENT(1, FREE, 0, 32 * block);
        }
        for (size_t i = 0; i < count; i++) {
            batch[i].process = first / BATCH % 5 ? 1 : 2;
            batch[i].time = script.time++;
        }
        model_apply(script.model, batch, count);
    }
    heap_script_finish(&script);
    for (uint32_t stack = 1; stack <= 3; stack++) {
        struct heap_figures figures = heap_script_site(&script, 0, stack).figures;
        ck_assert_uint_eq(figures.allocations, MANY_BLOCKS * 2 / 3);
        ck_assert_uint_eq(figures.leaked_bytes, stack == 1 ? 0 : figures.allocated_bytes);
    }
    heap_script_destroy(&script);
}

UNIT_SUITE(block_table)
{
    tcase_add_loop_test(tests, churn_at_any_stride_keeps_every_block_in_little_room, 0,
                        COUNT_OF(strides));
    tcase_add_test(tests, large_heaps_that_grow_in_batches_lose_nothing);
}
