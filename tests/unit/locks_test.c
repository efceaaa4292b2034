// Sequences of lock events that a real program produces only by chance.
#include <errno.h>

#include "tests/unit/lock_script.h"
#include "tests/unit/unit.h"

enum { A = 0x2000, B = 0x2040, C = 0x2080, GATE = 0x20c0, BLOCK = 0x100000, MS = 1000000 };

static struct lock_script script;
static struct lock_replay replay;

static void begin(void)
{
    script = script_begin(MODE_EXACT);
}

static void end(void)
{
    lock_replay_free(&replay);
    ARRAY_FREE(&script.events);
}

// A thread's stack has the thread's own number.
static struct event *at(uint64_t time, uint32_t thread, enum event_type type, uint64_t lock,
                        unsigned flags)
{
    script.time = time;
    return script_add(&script, thread, type, lock, type == EVENT_LOCK_WAIT_END ? 0 : thread, flags);
}

static void nest(uint32_t thread, uint64_t outer, unsigned outer_flags, uint64_t inner,
                 unsigned inner_flags)
{
    at(script.time + 1, thread, EVENT_LOCK_ACQUIRE, outer, outer_flags);
    at(script.time + 1, thread, EVENT_LOCK_ACQUIRE, inner, inner_flags);
    at(script.time + 1, thread, EVENT_LOCK_RELEASE, inner, 0);
    at(script.time + 1, thread, EVENT_LOCK_RELEASE, outer, 0);
}

static struct lock_counts run(void)
{
    replay = lock_replay_whole(&script, NULL);
    return locks_totals(replay.locks);
}

static struct lock_counts of_thread(uint32_t thread)
{
    return counts_of_stack(replay.locks, thread);
}

START_TEST(an_acquisition_may_overtake_the_release_before_it)
{
    at(0, 1, EVENT_LOCK_ACQUIRE, A, 0);
    at(100, 2, EVENT_LOCK_ACQUIRE, A, 0);
    at(110, 1, EVENT_LOCK_RELEASE, A, 0);
    at(500, 2, EVENT_LOCK_RELEASE, A, 0);
    run();
    ck_assert_uint_eq(of_thread(1).hold_ns, 100);
    ck_assert_uint_eq(of_thread(2).hold_ns, 400);
    ck_assert_uint_eq(replay.locks->foreign_releases + replay.locks->overtaken_holds, 0);
}
END_TEST

START_TEST(a_dead_owners_hold_ends_with_its_thread)
{
    at(0, 1, EVENT_LOCK_ACQUIRE, A, 0);
    at(100, 1, EVENT_THREAD_END, 0, 0);
    for (uint32_t thread = 100; thread < 101 + MODEL_ENDED_THREADS; thread++)
        at(200, thread, EVENT_THREAD_END, 0, 0);
    at(MS, 2, EVENT_LOCK_ACQUIRE, A, 0);
    run();
    ck_assert_uint_eq(of_thread(1).hold_ns, 100);
    ck_assert_uint_eq(replay.locks->overtaken_holds, 1);
}
END_TEST

START_TEST(a_holder_from_before_the_recording_takes_the_blame)
{
    at(0, 2, EVENT_LOCK_WAIT, A, 0);
    at(900, 1, EVENT_LOCK_RELEASE, A, 0);
    at(1000, 2, EVENT_LOCK_ACQUIRE, A, 0);
    ck_assert_uint_eq(run().handoff_ns, 100);
    ck_assert_uint_eq(of_thread(0).blocked_ns, 900);
    ck_assert_uint_eq(replay.locks->unmatched_releases, 1);
}
END_TEST

START_TEST(a_lost_release_does_not_hold_for_ever)
{
    at(0, 1, EVENT_LOCK_ACQUIRE, A, 0);
    at(100, 0, EVENT_LOST, 1, 0);
    nest(1, B, 0, C, 0);
    nest(2, B, 0, A, 0);
    script.time = MS;
    ck_assert_uint_lt(run().hold_ns, 200);
    ck_assert_uint_eq(replay.locks->order_cycles.count, 0);
}
END_TEST

START_TEST(an_announced_wait_counts_once_somebody_is_in_the_way)
{
    at(0, 1, EVENT_LOCK_WAIT, A, LOCK_KIND_CUSTOM);
    at(10, 2, EVENT_LOCK_WAIT, A, LOCK_KIND_CUSTOM);
    at(20, 1, EVENT_LOCK_ACQUIRE, A, LOCK_KIND_CUSTOM);
    at(120, 2, EVENT_LOCK_ACQUIRE, A, LOCK_KIND_CUSTOM);
    at(MS, 1, EVENT_LOCK_RELEASE, A, LOCK_KIND_CUSTOM);
    at(MS + 120, 2, EVENT_LOCK_RELEASE, A, LOCK_KIND_CUSTOM);
    ck_assert_uint_eq(run().contended, 1);
    ck_assert_uint_eq(of_thread(1).blocked_ns, 100);
    ck_assert_uint_eq(of_thread(2).hold_ns, MS);
}
END_TEST

START_TEST(an_announced_wait_goes_on_after_the_wait_inside_it)
{
    at(0, 1, EVENT_LOCK_ACQUIRE, A, LOCK_KIND_CUSTOM);
    at(0, 3, EVENT_LOCK_ACQUIRE, B, 0);
    at(100, 2, EVENT_LOCK_WAIT, A, LOCK_KIND_CUSTOM);
    at(200, 2, EVENT_LOCK_WAIT, B, 0);
    size_t inside = script.events.count;
    at(230, 3, EVENT_LOCK_RELEASE, B, 0);
    at(230, 2, EVENT_LOCK_ACQUIRE, B, 0);
    at(240, 2, EVENT_LOCK_RELEASE, B, 0);
    at(1000, 1, EVENT_LOCK_RELEASE, A, LOCK_KIND_CUSTOM);
    at(1000, 2, EVENT_LOCK_ACQUIRE, A, LOCK_KIND_CUSTOM);
    at(MS, 2, EVENT_LOCK_RELEASE, A, LOCK_KIND_CUSTOM);
    replay =
        _i ? lock_replay_from_checkpoint(&script, inside, NULL) : lock_replay_whole(&script, NULL);
    ck_assert_uint_eq(locks_totals(replay.locks).wait_ns, 900);
    ck_assert_uint_eq(of_thread(1).blocked_ns, 870);
    ck_assert_uint_eq(of_thread(3).blocked_ns, 30);
}
END_TEST

START_TEST(an_announced_wait_that_ends_inside_another_stays_ended)
{
    at(0, 1, EVENT_LOCK_ACQUIRE, A, LOCK_KIND_CUSTOM);
    at(0, 3, EVENT_LOCK_ACQUIRE, B, LOCK_KIND_CUSTOM);
    at(100, 2, EVENT_LOCK_WAIT, A, LOCK_KIND_CUSTOM);
    at(200, 2, EVENT_LOCK_WAIT, B, LOCK_KIND_CUSTOM);
    at(210, 2, EVENT_LOCK_WAIT_END, A, LOCK_KIND_CUSTOM)->lock_wait_end.error = ETIMEDOUT;
    at(230, 2, EVENT_LOCK_WAIT_END, B, LOCK_KIND_CUSTOM)->lock_wait_end.error = ETIMEDOUT;
    at(MS, 1, EVENT_LOCK_RELEASE, A, LOCK_KIND_CUSTOM);
    ck_assert_uint_eq(run().wait_ns, 130);
}
END_TEST

START_TEST(an_announced_wait_counts_where_another_thread_gives_the_lock_back)
{
    if (_i)
        at(0, 1, EVENT_LOCK_ACQUIRE, A, LOCK_KIND_CUSTOM);
    at(100, 1, EVENT_LOCK_WAIT, A, LOCK_KIND_CUSTOM);
    at(600, 2, EVENT_LOCK_RELEASE, A, LOCK_KIND_CUSTOM);
    at(610, 1, EVENT_LOCK_ACQUIRE, A, LOCK_KIND_CUSTOM);
    ck_assert_uint_eq(run().wait_ns, 510);
    ck_assert_uint_eq(of_thread(_i ? 1 : 0).blocked_ns, 500);
}
END_TEST

START_TEST(a_reader_from_before_the_recording_is_blamed_after_another_has_passed)
{
    at(0, 2, EVENT_LOCK_ACQUIRE, A, LOCK_KIND_RWLOCK | LOCK_SHARED);
    at(10, 2, EVENT_LOCK_RELEASE, A, LOCK_KIND_RWLOCK);
    at(100, 3, EVENT_LOCK_WAIT, A, LOCK_KIND_RWLOCK);
    at(600, 1, EVENT_LOCK_RELEASE, A, LOCK_KIND_RWLOCK);
    at(610, 3, EVENT_LOCK_ACQUIRE, A, LOCK_KIND_RWLOCK);
    ck_assert_uint_eq(run().handoff_ns, 10);
    ck_assert_uint_eq(of_thread(0).blocked_ns, 500);
}
END_TEST

START_TEST(a_guard_that_is_taken_during_an_announced_wait_is_no_deadlock)
{
    at(0, 1, EVENT_LOCK_ACQUIRE, A, LOCK_KIND_CUSTOM);
    if (_i)
        at(50, 2, EVENT_LOCK_ACQUIRE, B, 0);
    at(100, 2, EVENT_LOCK_WAIT, A, LOCK_KIND_CUSTOM);
    if (!_i)
        at(150, 2, EVENT_LOCK_ACQUIRE, B, 0);
    at(200, 1, EVENT_LOCK_WAIT, B, 0);
    run();
    ck_assert_uint_eq(replay.locks->deadlocks.count, (size_t)_i);
}
END_TEST

START_TEST(light_blame_covers_an_announced_wait_around_another)
{
    script.mode = MODE_LIGHT;
    at(0, 2, EVENT_LOCK_WAIT, A, LOCK_KIND_CUSTOM);
    at(200, 2, EVENT_LOCK_WAIT, B, 0);
    at(230, 2, EVENT_LOCK_WAIT_END, B, 0);
    at(1000, 1, EVENT_LOCK_BLAME, A, LOCK_KIND_CUSTOM);
    at(1000, 2, EVENT_LOCK_WAIT_END, A, LOCK_KIND_CUSTOM);
    ck_assert_uint_eq(run().wait_ns, 1000);
    ck_assert_uint_eq(of_thread(1).blocked_ns, 970);
}
END_TEST

START_TEST(light_blame_may_follow_the_wait_that_it_caused)
{
    script.mode = MODE_LIGHT;
    at(0, 2, EVENT_LOCK_WAIT, A, 0)->lock_wait.owner = 1;
    at(1000, 2, EVENT_LOCK_WAIT_END, A, 0);
    at(1100, 1, EVENT_LOCK_BLAME, A, 0);
    at(2000, 1, EVENT_LOCK_WAIT, A, 0)->lock_wait.owner = 2;
    at(2500, 2, EVENT_LOCK_BLAME, A, 0);
    at(2550, 1, EVENT_LOCK_WAIT_END, A, 0);
    ck_assert_uint_eq(run().handoff_ns, 50);
    ck_assert_uint_eq(of_thread(1).blocked_ns, 1000);
    ck_assert_uint_eq(of_thread(2).blocked_ns, 500);
}
END_TEST

static void check_blames(void *calls, const struct lock_span *wait)
{
    ++*(unsigned *)calls;
    ck_assert_uint_eq(wait->end - wait->start, 500);
    ck_assert_uint_eq(wait->blame_count, 2);
    ck_assert_uint_eq(wait->blames[0].tid, 2);
    ck_assert_uint_eq(wait->blames[0].blocked_ns, 300);
    ck_assert_uint_eq(wait->blames[1].stack, 1);
    ck_assert_uint_eq(wait->blames[1].blocked_ns, 100);
}

START_TEST(an_observer_learns_each_waits_holders)
{
    unsigned calls = 0;
    at(0, 1, EVENT_LOCK_ACQUIRE, A, LOCK_SHARED);
    at(0, 2, EVENT_LOCK_ACQUIRE, A, LOCK_SHARED);
    at(100, 3, EVENT_LOCK_WAIT, A, 0);
    at(300, 1, EVENT_LOCK_RELEASE, A, 0);
    at(500, 2, EVENT_LOCK_RELEASE, A, 0);
    at(600, 3, EVENT_LOCK_ACQUIRE, A, 0);
    replay = lock_replay_begin(&script, NULL);
    locks_observe(replay.locks, (struct lock_observer){.wait = check_blames, .context = &calls});
    lock_replay_rest(&replay, &script, 0);
    ck_assert_uint_eq(calls, 1);
}
END_TEST

START_TEST(a_name_given_late_takes_in_the_locks_past)
{
    at(0, 1, EVENT_LOCK_ACQUIRE, A, 0);
    at(10, 5, EVENT_LOCK_NAME, A, 0);
    at(20, 1, EVENT_LOCK_RELEASE, A, 0);
    script_fork(&script);
    at(30, 1, EVENT_LOCK_ACQUIRE, A, 0);
    ck_assert_uint_eq(run().acquisitions, 2);
    ck_assert_uint_eq(replay.locks->groups.count, 1);
    ck_assert_uint_eq(replay.locks->groups.items[0]->origin.kind, LOCK_NAMED);
}
END_TEST

START_TEST(locks_that_come_and_go_share_a_group_and_keep_their_cycle)
{
    enum { ROUNDS = 20000 };
    for (uint64_t round = 0; round < ROUNDS; round++) {
        at(script.time, 1, EVENT_ALLOC, BLOCK, 0)->alloc.size = 128;
        nest(1, A, 0, BLOCK + 64, 0);
        if (round == 5)
            nest(2, BLOCK + 64, 0, A, 0);
        at(script.time + MS, 1, EVENT_FREE, BLOCK, 0);
    }
    run();
    ck_assert_uint_eq(replay.locks->groups.count, 2);
    ck_assert_uint_eq(replay.locks->groups.items[1]->instances, ROUNDS);
    ck_assert_uint_eq(replay.locks->order_cycles.count, 1);
}
END_TEST

START_TEST(a_huge_array_of_locks_takes_few_groups)
{
    enum { COUNT = 20000 };
    for (uint64_t index = 0; index < COUNT; index++) {
        at(index, 1, EVENT_LOCK_ACQUIRE, SCRIPT_MODULE_START + index, 0);
        at(index, 1, EVENT_LOCK_RELEASE, SCRIPT_MODULE_START + index, 0);
    }
    ck_assert_uint_eq(run().acquisitions, COUNT);
    ck_assert_uint_lt(replay.locks->groups.count, COUNT / 2);
}
END_TEST

START_TEST(a_long_order_cycle_is_found_whole)
{
    enum { LENGTH = 60 };
    for (uint32_t index = 0; index < LENGTH; index++)
        nest(index + 1, A + index * 64, 0, A + (index + 1) % LENGTH * 64, 0);
    run();
    ck_assert_uint_eq(replay.locks->order_cycles.count, 1);
    ck_assert_uint_eq(replay.locks->order_cycles.items[0].length, LENGTH);
}
END_TEST

START_TEST(two_threads_cannot_close_a_cycle_of_three)
{
    nest(1, A, 0, B, 0);
    nest(1, B, 0, C, 0);
    nest(2, C, 0, A, 0);
    run();
    ck_assert_uint_eq(replay.locks->order_cycles.count, 0);
}
END_TEST

START_TEST(a_gate_guards_an_inversion_unless_both_only_read_it)
{
    for (uint32_t thread = 1; thread <= 2; thread++) {
        at(script.time, thread, EVENT_LOCK_ACQUIRE, GATE, _i || thread == 1 ? LOCK_SHARED : 0);
        nest(thread, thread == 1 ? A : B, 0, thread == 1 ? B : A, 0);
        at(script.time, thread, EVENT_LOCK_RELEASE, GATE, 0);
    }
    run();
    ck_assert_uint_eq(replay.locks->order_cycles.count, _i);
}
END_TEST

START_TEST(a_reader_does_not_block_a_reader)
{
    nest(1, A, LOCK_SHARED, B, 0);
    nest(2, B, 0, A, _i ? 0 : LOCK_SHARED);
    run();
    ck_assert_uint_eq(replay.locks->order_cycles.count, _i);
}
END_TEST

START_TEST(a_wait_with_a_timeout_is_no_deadlock)
{
    at(0, 1, EVENT_LOCK_ACQUIRE, A, 0);
    at(1, 2, EVENT_LOCK_ACQUIRE, B, 0);
    at(2, 3, EVENT_LOCK_WAIT, A, 0);
    at(3, 1, EVENT_LOCK_WAIT, B, 0);
    at(4, 2, EVENT_LOCK_WAIT, A, _i ? 0 : LOCK_TIMED);
    run();
    ck_assert_uint_eq(replay.locks->deadlocks.count, _i);
    ck_assert_uint_eq(replay.locks->order_cycles.count, _i);
}
END_TEST

START_TEST(a_tangled_but_harmless_order_ends_and_says_so)
{
    enum { COUNT = 400 };
    for (uint64_t outer = 0; outer < COUNT; outer++)
        for (uint64_t inner = 0; inner < COUNT; inner++)
            nest(1, BLOCK + outer * 64, 0, BLOCK + inner * 64, 0);
    run();
    ck_assert_uint_eq(replay.locks->order_cycles.count, 0);
    ck_assert(replay.locks->order_is_partial);
}
END_TEST

UNIT_SUITE(locks)
{
    tcase_add_checked_fixture(tests, begin, end);
    tcase_add_test(tests, an_acquisition_may_overtake_the_release_before_it);
    tcase_add_test(tests, a_dead_owners_hold_ends_with_its_thread);
    tcase_add_test(tests, a_holder_from_before_the_recording_takes_the_blame);
    tcase_add_test(tests, a_lost_release_does_not_hold_for_ever);
    tcase_add_test(tests, an_announced_wait_counts_once_somebody_is_in_the_way);
    tcase_add_loop_test(tests, an_announced_wait_goes_on_after_the_wait_inside_it, 0, 2);
    tcase_add_test(tests, an_announced_wait_that_ends_inside_another_stays_ended);
    tcase_add_loop_test(tests, an_announced_wait_counts_where_another_thread_gives_the_lock_back, 0,
                        2);
    tcase_add_test(tests, a_reader_from_before_the_recording_is_blamed_after_another_has_passed);
    tcase_add_loop_test(tests, a_guard_that_is_taken_during_an_announced_wait_is_no_deadlock, 0, 2);
    tcase_add_test(tests, light_blame_covers_an_announced_wait_around_another);
    tcase_add_test(tests, light_blame_may_follow_the_wait_that_it_caused);
    tcase_add_test(tests, an_observer_learns_each_waits_holders);
    tcase_add_test(tests, a_name_given_late_takes_in_the_locks_past);
    tcase_add_test(tests, locks_that_come_and_go_share_a_group_and_keep_their_cycle);
    tcase_add_test(tests, a_huge_array_of_locks_takes_few_groups);
    tcase_add_test(tests, a_long_order_cycle_is_found_whole);
    tcase_add_test(tests, two_threads_cannot_close_a_cycle_of_three);
    tcase_add_loop_test(tests, a_gate_guards_an_inversion_unless_both_only_read_it, 0, 2);
    tcase_add_loop_test(tests, a_reader_does_not_block_a_reader, 0, 2);
    tcase_add_loop_test(tests, a_wait_with_a_timeout_is_no_deadlock, 0, 2);
    tcase_add_test(tests, a_tangled_but_harmless_order_ends_and_says_so);
}
