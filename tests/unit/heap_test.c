#include <math.h>

#include "tests/unit/heap_script.h"
#include "tests/unit/unit.h"
#include "tools/model/memory/mappings.h"
#include "tools/model/memory/resident.h"

#define TOTALS(script) ((script).summary->pools.items[0])

static const uint64_t MILLISECOND = 1000000, MIB = 1 << 20, PAGE = 4096;

START_TEST(frees_of_dead_addresses_are_errors_with_stacks)
{
    struct heap_script script = heap_script_start(ORIGIN_EXEC);
    PLAY(&script, 1, ALLOC, 0, 1, 10, 0x100);
    PLAY(&script, 1, FREE, 0, 0x100);
    PLAY(&script, 1, FREE_SUSPECT, FREE_REPEATED, 2, 0x100);
    PLAY(&script, 1, ALLOC, 0, 1, 10, 0x100);
    for (int i = 0; i < 100; i++)
        PLAY(&script, 1, FREE_SUSPECT, 0, 3, 0x108);
    PLAY(&script, 0, PROCESS_END, ENDING_SIGNALED, 6);
    heap_script_finish(&script);
    const struct heap_error *errors = script.summary->errors.items;
    ck_assert_uint_eq(script.summary->errors.count, 2);
    ck_assert(errors[0].kind == HEAP_DOUBLE_FREE && errors[0].stack == 2);
    ck_assert(errors[0].allocation_stack == 1 && errors[0].pid == 101);
    ck_assert(errors[1].kind == HEAP_INVALID_FREE && errors[1].stack == 3);
    ck_assert_uint_eq(errors[1].count, 100);
    ck_assert_uint_eq(TOTALS(script).figures.leaked_bytes, 10);
    heap_script_destroy(&script);
}

START_TEST(unknown_frees_are_counted_after_a_fork_a_late_start_a_loss_or_damage)
{
    struct heap_script script = heap_script_start(_i == 0   ? ORIGIN_FORK
                                                  : _i == 1 ? ORIGIN_LATE
                                                            : ORIGIN_EXEC);
    if (_i == 2)
        PLAY(&script, 1, LOST, 0, 5);
    if (_i == 3)
        model_mark_gap(script.model);
    PLAY(&script, 1, FREE_SUSPECT, 0, 2, 0x100);
    PLAY(&script, 1, ALLOC, 0, 1, 10, 0x100);
    PLAY(&script, 1, FREE_SUSPECT, FREE_BY_REALLOC, 2, 0x200);
    PLAY(&script, 1, REALLOC_FAILED, 0, 0x200);
    PLAY(&script, 0, PROCESS_END, ENDING_EXITED, 0);
    heap_script_finish(&script);
    ck_assert_uint_eq(script.summary->errors.count, 0);
    ck_assert_uint_eq(TOTALS(script).unknown_frees, 1);
    ck_assert_uint_eq(TOTALS(script).figures.leaked_bytes, 10);
    heap_script_destroy(&script);
}

START_TEST(a_window_that_ends_inside_a_near_tie_blames_nobody)
{
    struct heap_script script = heap_script_create(&(struct model_filter){.to = 150}, 0);
    heap_script_spawn(&script, 1, ORIGIN_EXEC);
    PLAY(&script, 2, FREE_SUSPECT, 0, 2, 0x100);
    PLAY(&script, 1, ALLOC, 0, 1, 10, 0x100);
    heap_script_finish(&script);
    ck_assert_uint_eq(script.summary->errors.count, 0);
    ck_assert_uint_eq(TOTALS(script).figures.allocations, 0);
    heap_script_destroy(&script);
}

START_TEST(pools_are_counted_apart_and_may_use_address_zero)
{
    struct heap_script script = heap_script_start(ORIGIN_EXEC);
    PLAY(&script, 1, ALLOC, 0, 1, 1000, 0x1000);
    PLAY(&script, 1, POOL_ALLOC, 0, 2, 1, 10, 0);
    PLAY(&script, 1, POOL_ALLOC, 0, 2, 2, 20, 0);
    PLAY(&script, 1, POOL_ALLOC, 0, 2, 0, 30, 0x1000);
    PLAY(&script, 1, POOL_ALLOC, 0, 2, 0, 30, 0x1020);
    PLAY(&script, 1, POOL_FREE, 0, 3, 1, 11, 0);
    PLAY(&script, 1, POOL_DROP, 0, 0);
    heap_script_finish(&script);
    const struct heap_pool *pools = script.summary->pools.items;
    ck_assert(pools[0].figures.allocated_bytes == 1000 && pools[0].figures.peak_bytes == 1000);
    ck_assert(pools[1].figures.frees == 1 && pools[1].figures.leaked_bytes == 0);
    ck_assert_uint_eq(pools[2].figures.leaked_bytes, 20);
    ck_assert(pools[3].figures.frees == 2 && pools[3].figures.peak_bytes == 60);
    ck_assert_uint_eq(script.summary->errors.count, 1);
    ck_assert_int_eq(script.summary->errors.items[0].kind, HEAP_WRONG_SIZE);
    heap_script_destroy(&script);
}

static void note_address(void *context, enum heap_change change, const struct heap_block *block)
{
    ck_assert_int_eq(change, HEAP_FREED);
    *(uint64_t *)context += block->address;
}

START_TEST(any_byte_of_a_block_finds_it)
{
    static const uint64_t sizes[] = {1, 24, 511, 512, 513, 1023, 1024, 4095, 100000, 1ULL << 33};
    struct heap_script script = heap_script_start(ORIGIN_EXEC);
    struct model_process *process = model_process(script.model, 1);
    struct heap_block block;
    uint64_t address = 0x7f00000003f8, freed = 0;
    heap_observe_flagged(script.heap, note_address, &freed);
    for (size_t i = 0; i < COUNT_OF(sizes); address += (sizes[i++] + 15) / 8 * 8) {
        PLAY(&script, 1, ALLOC, 0, i + 1, sizes[i], address);
        ck_assert(heap_find_block(script.heap, process, address + sizes[i] - 1, &block));
        ck_assert(block.address == address && block.stack == i + 1 && block.size == sizes[i]);
        ck_assert(!heap_find_block(script.heap, process, address + sizes[i], &block));
        ck_assert(!heap_find_block(script.heap, process, address - 1, &block));
    }
    heap_flag_block(script.heap, process, block.address);
    PLAY(&script, 1, FREE, 0, 0x7f00000003f8);
    PLAY(&script, 1, FREE, 0, block.address);
    ck_assert_uint_eq(freed, block.address);
    ck_assert(!heap_find_block(script.heap, process, block.address + 5000, &block));
    heap_script_destroy(&script);
}

START_TEST(estimates_of_mixed_sizes_are_within_their_stated_error)
{
    enum { RUNS = 60, TINY = 20000, HUGE_BLOCKS = 4, DISTANCE = 4096 };
    const double count = TINY + HUGE_BLOCKS, bytes = TINY * 16.0 + HUGE_BLOCKS * 50000.0;
    unsigned counts_within = 0, bytes_within = 0;
    uint64_t seed = 1;
    for (int run = 0; run < RUNS; run++) {
        struct heap_script script = heap_script_create(NULL, DISTANCE);
        heap_script_spawn(&script, 1, ORIGIN_EXEC);
        for (uint64_t i = 0; i < TINY + HUGE_BLOCKS; i++) {
            uint64_t size = i < TINY ? 16 : 50000;
            if ((double)heap_script_random(&seed, 1 << 30) <
                -expm1(-(double)size / DISTANCE) * 0x1p30)
                PLAY(&script, 1, ALLOC, 0, 1, size, i << 20);
        }
        heap_script_finish(&script);
        struct heap_figures got = TOTALS(script).figures;
        counts_within += fabs((double)got.allocations - count) <= (double)got.allocations_error;
        bytes_within += fabs((double)got.leaked_bytes - bytes) <= (double)got.leaked_bytes_error;
        ck_assert(got.allocations_error < 0.3 * count && got.leaked_bytes_error < 0.2 * bytes);
        heap_script_destroy(&script);
    }
    ck_assert_uint_ge(counts_within, RUNS * 0.88);
    ck_assert_uint_ge(bytes_within, RUNS * 0.88);
}

// Stack 1 leaks 8 bytes a request. Stack 2 is a cache that fills in the first fifth, and stack 3 a
// table that is built at the start. Requests come in the middle of an idle run, or fill all of it.
START_TEST(a_slow_leak_outranks_a_cache_that_has_filled)
{
    enum { REQUESTS = 10000, ENTRIES = REQUESTS / 5 };
    struct heap_script script = heap_script_start(ORIGIN_EXEC);
    uint64_t seed = (uint64_t)_i << 32, idle = _i % 2 ? 8000 * MILLISECOND : 0;
    for (uint64_t i = 0; i < 50000; i++)
        PLAY(&script, 1, ALLOC, 0, 3, 100, 3ULL << 40 | i << 8);
    script.time += idle;
    for (uint64_t i = 0; i < REQUESTS; i++, script.time += MILLISECOND) {
        uint64_t entry = 2ULL << 40 | (i % ENTRIES) << 20;
        if (i >= ENTRIES)
            PLAY(&script, 1, FREE, 0, entry);
        PLAY(&script, 1, ALLOC, 0, 2, heap_script_random(&seed, 100000), entry);
        PLAY(&script, 1, ALLOC, 0, 1, 8, 1ULL << 40 | i << 4);
        if (i == REQUESTS - 100)
            heap_script_reload(&script, NULL);
    }
    script.time += idle;
    PLAY(&script, 1, ALLOC, 0, 4, 1, 0x10);
    heap_script_finish(&script);
    struct heap_site leak = heap_script_site(&script, 0, 1);
    ck_assert_double_eq_tol(leak.growth.bytes_per_s, 8000, 100);
    ck_assert(leak.growth.is_steady);
    ck_assert_double_eq_tol((double)(leak.oldest_age_ns - leak.newest_age_ns), 1e10, 1e7);
    ck_assert_double_eq_tol((double)(leak.mean_age_ns - leak.newest_age_ns), 5e9, 1e7);
    ck_assert_double_eq(heap_script_site(&script, 0, 2).growth.bytes_per_s, 0);
    ck_assert_double_eq(heap_script_site(&script, 0, 3).growth.bytes_per_s, 0);
    heap_script_destroy(&script);
}

// One block is replaced by ever larger ones, first alone and then on top of a full cache.
START_TEST(doubling_steps_are_growth_only_where_they_add_up_to_something)
{
    struct heap_script script = heap_script_start(ORIGIN_EXEC);
    PLAY(&script, 1, ALLOC, 0, 1, _i ? 4 << 20 : 1, 1ULL << 40);
    for (uint64_t size = 1000; size <= 32000; size *= 2) {
        PLAY(&script, 1, ALLOC, 0, 1, size, 2ULL << 40);
        script.time += size * 10000;
        PLAY(&script, 1, FREE, 0, 2ULL << 40);
    }
    heap_script_finish(&script);
    struct growth growth = heap_script_site(&script, 0, 1).growth;
    ck_assert_int_eq(growth.shape == GROWTH_DOUBLING, !_i);
    heap_script_destroy(&script);
}

START_TEST(a_fixed_mapping_inside_a_reservation_counts_once)
{
    struct heap_script script = heap_script_start(ORIGIN_EXEC);
    const struct mappings *mappings = model_part(script.model, PART_MAPPINGS);
    PLAY(&script, 1, MAP, MAPPING_ANONYMOUS | MAPPING_INACCESSIBLE, 1, 200 * PAGE, 1000 * PAGE);
    PLAY(&script, 1, MAP, MAPPING_ANONYMOUS, 2, 100 * PAGE, 1050 * PAGE);
    ck_assert_uint_eq(mappings->sites.items[0].live_bytes, 100 * PAGE);
    PLAY(&script, 1, REMAP, 0, 3, 10 * PAGE, 1060 * PAGE, 30 * PAGE, 5000 * PAGE);
    ck_assert_uint_eq(mappings->sites.items[1].live_bytes, 90 * PAGE);
    ck_assert_uint_eq(mappings->sites.items[2].flags, MAPPING_ANONYMOUS);
    PLAY(&script, 1, UNMAP, 0, 200 * PAGE, 1000 * PAGE);
    ck_assert(!mappings->sites.items[0].live_bytes && !mappings->sites.items[1].live_bytes);
    ck_assert_uint_eq(mappings->sites.items[2].live_bytes, 30 * PAGE);
    heap_script_destroy(&script);
}

START_TEST(a_remap_spares_what_another_thread_has_mapped_in_its_old_place)
{
    struct heap_script script = heap_script_start(ORIGIN_EXEC);
    const struct mappings *mappings = model_part(script.model, PART_MAPPINGS);
    PLAY(&script, 1, MAP, MAPPING_ANONYMOUS, 1, 100 * PAGE, 1000 * PAGE);
    PLAY(&script, 1, REMAP, REMAP_BEGINS, 0, 100 * PAGE, 1000 * PAGE, 0, 0);
    ck_assert_uint_eq(mappings->sites.items[0].live_bytes, 100 * PAGE);
    PLAY(&script, 2, MAP, MAPPING_ANONYMOUS, 2, 10 * PAGE, 1050 * PAGE);
    PLAY(&script, 1, REMAP, REMAP_HAS_BEGUN, 3, 100 * PAGE, 1000 * PAGE, 300 * PAGE, 5000 * PAGE);
    ck_assert_uint_eq(mappings->sites.items[0].live_bytes, 0);
    ck_assert_uint_eq(mappings->sites.items[1].live_bytes, 10 * PAGE);
    ck_assert_uint_eq(mappings->sites.items[2].live_bytes, 300 * PAGE);
    heap_script_destroy(&script);
}

START_TEST(resident_size_is_shared_out_with_nothing_left_over)
{
    static struct resident_history history;
    struct heap_script script = heap_script_start(ORIGIN_EXEC);
    PLAY(&script, 1, ALLOC, 0, 1, 10 * MIB, 1ULL << 40);
    PLAY(&script, 1, ALLOC, 0, 1, 50 * MIB, 2ULL << 40);
    PLAY(&script, 1, MAP, MAPPING_ANONYMOUS, 2, 7 * MIB, 3ULL << 40);
    PLAY(&script, 0, RESIDENT, 0, 70 * MIB, 2 * MIB, 5 * MIB, 4 * MIB);
    PLAY(&script, 1, FREE, 0, 2ULL << 40);
    if (_i)
        PLAY(&script, 1, ALLOCATOR_STATS, 0, 11 * MIB, 30 * MIB, 40 * MIB, 0, MIB);
    heap_script_reload(&script, NULL);
    model_advance(script.model, MILLISECOND);
    heap_script_finish(&script);
    ck_assert(
        resident_explain(script.model, script.summary, model_process(script.model, 1), &history));
    const struct resident_sample *last = &history.samples[history.count - 1];
    ck_assert(last->resident_bytes == 73 * MIB && history.peak_bytes == 73 * MIB);
    ck_assert(last->heap_bytes == 10 * MIB && last->mapping_bytes == 7 * MIB);
    ck_assert_uint_eq(last->overhead_bytes / MIB, _i ? 30 : 50);
    ck_assert_uint_eq(last->overhead_bytes + last->other_bytes + last->file_bytes, 56 * MIB);
    heap_script_destroy(&script);
}

START_TEST(threads_that_come_and_go_take_bounded_memory)
{
    struct heap_script script = heap_script_start(ORIGIN_EXEC);
    for (uint32_t i = 0; i < 5 * MODEL_ENDED_THREADS; i++) {
        uint32_t tid = 1 + i % (_i ? 7 : UINT32_MAX);
        PLAY(&script, tid, THREAD_START, 0, 0);
        PLAY(&script, tid, ALLOC, 0, 1, 10, 0x100);
        PLAY(&script, tid, THREAD_END, 0, 0);
        PLAY(&script, tid, FREE, 0, 0x100);
    }
    heap_script_reload(&script, NULL);
    heap_script_finish(&script);
    ck_assert_uint_eq(script.model->threads.count, MODEL_ENDED_THREADS);
    ck_assert_uint_eq(model_process(script.model, 1)->thread_count, 5 * MODEL_ENDED_THREADS);
    ck_assert_uint_eq(TOTALS(script).figures.temporary_allocations, 5 * MODEL_ENDED_THREADS);
    heap_script_destroy(&script);
}

START_TEST(processes_that_come_and_go_take_bounded_memory_and_stay_in_the_totals)
{
    enum { PROCESSES = 6 * MODEL_ENDED_PROCESSES - 1 };
    struct heap_script script = heap_script_create(NULL, 0);
    model_forget_old_processes(script.model);
    for (uint32_t process = 1; process <= PROCESSES; process++) {
        heap_script_spawn(&script, process, ORIGIN_FORK);
        PLAY(&script, 1, ALLOC, 0, 1, 10, 0x100);
        PLAY(&script, 1, MAP, MAPPING_ANONYMOUS, 2, PAGE, PAGE);
        PLAY(&script, 0, RESIDENT, 0, MIB);
        PLAY(&script, 0, PROCESS_END, ENDING_EXITED, 0);
    }
    heap_script_reload(&script, NULL);
    heap_script_finish(&script);
    ck_assert_uint_le(script.model->processes.count, 2 * MODEL_ENDED_PROCESSES);
    ck_assert_uint_eq(script.summary->processes.count, script.model->processes.count);
    ck_assert_uint_eq(script.model->notices.count, 1);
    ck_assert_uint_eq(TOTALS(script).figures.leaked_bytes, 10 * PROCESSES);
    heap_script_destroy(&script);
}

START_TEST(a_module_replaces_what_it_overlaps_and_is_inherited)
{
    struct heap_script script = heap_script_start(ORIGIN_EXEC);
    uint32_t module;
    uint64_t offset;
    PLAY(&script, 1, MODULE_MAP, 0, 1, 0x1000, 0x1000, 0x3000);
    PLAY(&script, 1, MODULE_MAP, 0, 2, 0x8000, 0x8000, 0x9000);
    PLAY(&script, 1, MODULE_MAP, 0, 3, 0x2000, 0x2000, 0x4000);
    heap_script_spawn(&script, 2, ORIGIN_FORK);
    PLAY(&script, 1, MODULE_UNMAP, 0, 0x8000, 0x9000);
    ck_assert(model_locate(model_process(script.model, 2), 0x2010, &module, &offset));
    ck_assert(module == 3 && offset == 0x10);
    ck_assert(!model_locate(model_process(script.model, 2), 0x1010, &module, &offset));
    ck_assert(!model_locate(model_process(script.model, 2), 0x8000, &module, &offset));
    ck_assert(model_locate(model_process(script.model, 1), 0x8000, &module, &offset));
    heap_script_destroy(&script);
}

START_TEST(a_pid_filter_keeps_the_blocks_of_a_checkpoint_but_not_its_totals)
{
    struct heap_script script = heap_script_start(ORIGIN_EXEC);
    PLAY(&script, 1, ALLOC, 0, 1, 10, 0x100);
    heap_script_spawn(&script, 2, ORIGIN_FORK);
    PLAY(&script, 1, ALLOC, 0, 1, 200, 0x100);
    PLAY(&script, 1, ALLOC, 0, 1, 300, 0x200);
    heap_script_reload(&script, &(struct model_filter){.to = UINT64_MAX, .pid = 102});
    PLAY(&script, 1, FREE, 0, 0x100);
    heap_script_finish(&script);
    struct heap_figures got = TOTALS(script).figures;
    ck_assert(got.allocations == 0 && got.frees == 1 && got.peak_bytes == 500 &&
              got.leaked_bytes == 300);
    heap_script_destroy(&script);
}

UNIT_SUITE(heap)
{
    tcase_add_test(tests, frees_of_dead_addresses_are_errors_with_stacks);
    tcase_add_loop_test(tests, unknown_frees_are_counted_after_a_fork_a_late_start_a_loss_or_damage,
                        0, 4);
    tcase_add_test(tests, a_window_that_ends_inside_a_near_tie_blames_nobody);
    tcase_add_test(tests, pools_are_counted_apart_and_may_use_address_zero);
    tcase_add_test(tests, any_byte_of_a_block_finds_it);
    tcase_add_test(tests, estimates_of_mixed_sizes_are_within_their_stated_error);
    tcase_add_loop_test(tests, a_slow_leak_outranks_a_cache_that_has_filled, 0, 16);
    tcase_add_loop_test(tests, doubling_steps_are_growth_only_where_they_add_up_to_something, 0, 2);
    tcase_add_test(tests, a_fixed_mapping_inside_a_reservation_counts_once);
    tcase_add_test(tests, a_remap_spares_what_another_thread_has_mapped_in_its_old_place);
    tcase_add_loop_test(tests, resident_size_is_shared_out_with_nothing_left_over, 0, 2);
    tcase_add_loop_test(tests, threads_that_come_and_go_take_bounded_memory, 0, 2);
    tcase_add_test(tests, processes_that_come_and_go_take_bounded_memory_and_stay_in_the_totals);
    tcase_add_test(tests, a_module_replaces_what_it_overlaps_and_is_inherited);
    tcase_add_test(tests, a_pid_filter_keeps_the_blocks_of_a_checkpoint_but_not_its_totals);
}
