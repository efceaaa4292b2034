// Random histories of locking, held against a naive model and against their own checkpoints.
#include <errno.h>

#include "tests/unit/lock_script.h"
#include "tests/unit/unit.h"

enum {
    THREADS = 6,
    LOCKS = 4, // The odd ones are rwlocks.
    STACKS = 8,
    STEPS = 400,
    SEEDS = 60,
    TICK = 60, // Divides evenly among any number of readers.
};

// Applies each definition literally, at each tick, to every wait and hold.
struct naive {
    struct lock_script script;
    struct model_filter filter;
    unsigned short seed[3];
    struct {
        unsigned depth, stack;
        bool shared;
    } holds[THREADS][LOCKS];
    struct {
        bool is_open, shared, on_condition;
        unsigned lock, stack;
    } waits[THREADS];
    struct lock_counts expected[LOCKS][STACKS + 1];
    uint64_t handoff_ns[LOCKS];
};

static unsigned pick(unsigned short *seed, unsigned limit)
{
    return (unsigned)nrand48(seed) % limit;
}

static uint64_t address_of(unsigned lock)
{
    return SCRIPT_MODULE_START + lock * 64;
}

static bool selects(const struct naive *naive, unsigned thread)
{
    return !naive->filter.thread || thread == 0;
}

static bool counts(const struct naive *naive, unsigned thread)
{
    return selects(naive, thread) && naive->script.time >= naive->filter.from;
}

static void emit(struct naive *naive, unsigned thread, enum event_type type, unsigned lock,
                 uint64_t value, bool shared)
{
    script_add(&naive->script, thread + 1, type, address_of(lock), value,
               lock % 2 | (shared ? LOCK_SHARED : 0));
}

static unsigned count_holders(const struct naive *naive, unsigned lock, bool only_writers)
{
    unsigned count = 0;
    for (unsigned thread = 0; thread < THREADS; thread++)
        count += naive->holds[thread][lock].depth &&
                 !(only_writers && naive->holds[thread][lock].shared);
    return count;
}

static void charge_wait(struct naive *naive, unsigned lock, unsigned stack)
{
    unsigned holders = count_holders(naive, lock, false);
    naive->expected[lock][stack].wait_ns += TICK;
    naive->handoff_ns[lock] += holders ? 0 : TICK;
    for (unsigned thread = 0; holders && thread < THREADS; thread++)
        if (naive->holds[thread][lock].depth)
            naive->expected[lock][naive->holds[thread][lock].stack].blocked_ns += TICK / holders;
}

static void tick(struct naive *naive)
{
    for (unsigned thread = 0; thread < THREADS; thread++) {
        unsigned awaited = naive->waits[thread].lock, stack = naive->waits[thread].stack;
        if (!counts(naive, thread))
            continue;
        for (unsigned lock = 0; lock < LOCKS; lock++)
            if (naive->holds[thread][lock].depth)
                naive->expected[lock][naive->holds[thread][lock].stack].hold_ns += TICK;
        if (naive->waits[thread].is_open && naive->waits[thread].on_condition)
            naive->expected[awaited][stack].condition_wait_ns += TICK;
        else if (naive->waits[thread].is_open)
            charge_wait(naive, awaited, stack);
    }
    naive->script.time += TICK;
}

static void acquire(struct naive *naive, unsigned thread, enum event_type type, unsigned lock,
                    unsigned stack, bool shared)
{
    emit(naive, thread, type, lock, stack, shared);
    naive->expected[lock][stack].acquisitions += counts(naive, thread);
    if (naive->holds[thread][lock].depth++)
        return;
    naive->holds[thread][lock].stack = stack;
    naive->holds[thread][lock].shared = shared;
}

static void close_wait(struct naive *naive, unsigned thread)
{
    __auto_type wait = &naive->waits[thread];
    naive->expected[wait->lock][wait->stack].contended +=
        wait->is_open && !wait->on_condition && counts(naive, thread);
    wait->is_open = false;
}

static void continue_wait(struct naive *naive, unsigned thread)
{
    __auto_type wait = &naive->waits[thread];
    if (!count_holders(naive, wait->lock, wait->shared)) {
        acquire(naive, thread, wait->on_condition ? EVENT_CONDITION_WAKE : EVENT_LOCK_ACQUIRE,
                wait->lock, wait->stack, wait->shared);
        close_wait(naive, thread);
    } else if (!wait->on_condition && !pick(naive->seed, 4)) {
        emit(naive, thread, EVENT_LOCK_WAIT_END, wait->lock, ETIMEDOUT, false);
        close_wait(naive, thread);
    }
}

static void act(struct naive *naive, unsigned thread)
{
    unsigned lock = pick(naive->seed, LOCKS), stack = 1 + pick(naive->seed, STACKS);
    unsigned choice = pick(naive->seed, 8);
    bool shared = lock % 2 && choice < 6;
    __auto_type hold = &naive->holds[thread][lock];
    __auto_type wait = &naive->waits[thread];
    if (hold->depth && choice == 0) {
        acquire(naive, thread, EVENT_LOCK_ACQUIRE, lock, stack, hold->shared);
    } else if (hold->depth == 1 && choice == 1 && lock % 2 == 0) {
        emit(naive, thread, EVENT_CONDITION_WAIT, lock, stack, false);
        hold->depth = 0;
        *wait = (__typeof__(*wait)){true, false, true, lock, stack};
    } else if (hold->depth) {
        emit(naive, thread, EVENT_LOCK_RELEASE, lock, 0, false);
        hold->depth--;
    } else if (count_holders(naive, lock, shared)) {
        emit(naive, thread, EVENT_LOCK_WAIT, lock, stack, shared);
        *wait = (__typeof__(*wait)){true, shared, false, lock, stack};
    } else {
        acquire(naive, thread, EVENT_LOCK_ACQUIRE, lock, stack, shared);
    }
}

static void simulate(struct naive *naive, unsigned seed)
{
    *naive = (struct naive){.script = script_begin(MODE_EXACT), .seed = {seed, 1, 2}};
    naive->filter = (struct model_filter){
        .from = seed % 2 ? 50 * TICK : 0, .to = UINT64_MAX, .thread = seed % 3 ? NULL : "1"};
    for (unsigned step = 0; step < STEPS; step++) {
        unsigned thread = pick(naive->seed, THREADS);
        if (naive->waits[thread].is_open)
            continue_wait(naive, thread);
        else
            act(naive, thread);
        for (unsigned ticks = pick(naive->seed, 3); ticks; ticks--)
            tick(naive);
    }
    for (unsigned thread = 0; thread < THREADS; thread++)
        close_wait(naive, thread);
}

START_TEST(agrees_with_a_naive_model)
{
    struct naive naive;
    simulate(&naive, _i);
    struct lock_replay replay = lock_replay_whole(&naive.script, &naive.filter);
    ck_assert_uint_eq(replay.locks->groups.count, LOCKS);
    ck_assert_uint_gt(locks_totals(replay.locks).wait_ns, 0);
    ARRAY_FOR_EACH (site, &replay.locks->sites) {
        uint64_t lock = ((*site)->group->origin.offset - SCRIPT_MODULE_START) / 64;
        const struct lock_counts *got = &(*site)->counts;
        const struct lock_counts *expected = &naive.expected[lock][(*site)->stack];
        ck_assert_uint_eq(got->acquisitions, expected->acquisitions);
        ck_assert_uint_eq(got->contended, expected->contended);
        ck_assert_uint_eq(got->wait_ns, expected->wait_ns);
        ck_assert_uint_eq(got->hold_ns, expected->hold_ns);
        ck_assert_uint_eq(got->blocked_ns, expected->blocked_ns);
        ck_assert_uint_eq(got->condition_wait_ns, expected->condition_wait_ns);
        ck_assert_uint_eq((*site)->group->handoff_ns, naive.handoff_ns[lock]);
    }
    lock_replay_free(&replay);
    ARRAY_FREE(&naive.script.events);
}
END_TEST

// Events in no sensible order, at times that divide unevenly.
static struct lock_script scramble(unsigned seed_number)
{
    static const enum event_type types[] = {
        EVENT_LOCK_ACQUIRE,   EVENT_LOCK_ACQUIRE,   EVENT_LOCK_ACQUIRE, EVENT_LOCK_RELEASE,
        EVENT_LOCK_RELEASE,   EVENT_LOCK_RELEASE,   EVENT_LOCK_WAIT,    EVENT_LOCK_WAIT,
        EVENT_LOCK_WAIT_END,  EVENT_LOCK_BLAME,     EVENT_LOCK_RESET,   EVENT_LOCK_NAME,
        EVENT_CONDITION_WAIT, EVENT_CONDITION_WAKE, EVENT_LOCK_MARK,    EVENT_THREAD_END,
        EVENT_THREAD_START,   EVENT_LOST,           EVENT_MAP,          EVENT_UNMAP,
    };
    static const uint64_t errors[] = {0, ETIMEDOUT, EDEADLK};
    unsigned short seed[3] = {seed_number, 3, 4};
    struct lock_script script = script_begin(seed_number % 3 ? MODE_EXACT : MODE_LIGHT);
    for (unsigned step = 0; step < STEPS; step++) {
        enum event_type type = types[pick(seed, pick(seed, 4) ? 10 : COUNT_OF(types))];
        uint64_t address = (uint64_t)(1 + pick(seed, 5)) << 14;
        uint64_t value = type == EVENT_LOCK_WAIT_END ? errors[pick(seed, 3)] : pick(seed, STACKS);
        script.time += pick(seed, 30000);
        struct event *event =
            script_add(&script, 1 + pick(seed, THREADS), type, address, value, pick(seed, 16));
        event->process = 1 + pick(seed, script.process);
        if (type == EVENT_MAP || type == EVENT_LOCK_WAIT)
            event->fields[1] = pick(seed, THREADS);
        if (step == STEPS / 2)
            script_fork(&script);
    }
    return script;
}

static void assert_balanced(const struct locks *locks)
{
    ARRAY_FOR_EACH (group, &locks->groups) {
        struct lock_counts counts = lock_group_counts(*group);
        ck_assert_uint_eq(counts.blocked_ns + counts.handoff_ns, counts.wait_ns);
        ck_assert_uint_le(counts.blocked_ns, counts.wait_ns);
    }
}

START_TEST(blame_and_handoff_equal_the_wait_whatever_the_events)
{
    struct lock_script script = scramble(_i);
    struct model_filter filter = {.from = _i % 2 ? script.time / 3 : 0, .to = script.time / 4 * 3};
    struct lock_replay replay = lock_replay_whole(&script, &filter);
    assert_balanced(replay.locks);
    lock_replay_free(&replay);
    filter = (struct model_filter){.to = UINT64_MAX, .thread = "2"};
    replay = lock_replay_from_checkpoint(&script, STEPS / 2 + _i, &filter);
    assert_balanced(replay.locks);
    lock_replay_free(&replay);
    ARRAY_FREE(&script.events);
}
END_TEST

static void assert_same(const struct locks *whole, const struct locks *resumed)
{
    ck_assert_uint_eq(whole->groups.count, resumed->groups.count);
    for (size_t index = 0; index < whole->groups.count; index++) {
        const struct lock_group *a = whole->groups.items[index], *b = resumed->groups.items[index];
        struct lock_counts first = lock_group_counts(a), second = lock_group_counts(b);
        ck_assert_mem_eq(&first, &second, sizeof first);
        ck_assert_uint_eq(a->instances, b->instances);
        ck_assert_uint_eq(distribution_percentile(&a->holds, 90),
                          distribution_percentile(&b->holds, 90));
    }
    for (uint32_t stack = 0; stack <= STACKS; stack++) {
        struct lock_counts first = counts_of_stack(whole, stack);
        struct lock_counts second = counts_of_stack(resumed, stack);
        ck_assert_mem_eq(&first, &second, sizeof first);
    }
    ck_assert_uint_eq(whole->stalls.count, resumed->stalls.count);
    ck_assert_uint_eq(whole->order_cycles.count, resumed->order_cycles.count);
    ck_assert_uint_eq(whole->deadlocks.count, resumed->deadlocks.count);
    ck_assert_uint_eq(whole->unmatched_releases, resumed->unmatched_releases);
}

START_TEST(a_checkpoint_and_its_tail_equal_a_full_replay)
{
    struct naive naive;
    simulate(&naive, _i);
    struct lock_script scripts[] = {naive.script, scramble(_i)};
    for (struct lock_script *script = scripts; script < scripts + COUNT_OF(scripts); script++) {
        struct lock_replay whole = lock_replay_whole(script, NULL);
        for (unsigned round = 0; round < 4; round++) {
            struct lock_replay resumed =
                lock_replay_from_checkpoint(script, pick(naive.seed, script->events.count), NULL);
            assert_same(whole.locks, resumed.locks);
            lock_replay_free(&resumed);
        }
        lock_replay_free(&whole);
        ARRAY_FREE(&script->events);
    }
}
END_TEST

UNIT_SUITE(locks_property)
{
    tcase_add_loop_test(tests, agrees_with_a_naive_model, 0, SEEDS);
    tcase_add_loop_test(tests, blame_and_handoff_equal_the_wait_whatever_the_events, 0, SEEDS);
    tcase_add_loop_test(tests, a_checkpoint_and_its_tail_equal_a_full_replay, 0, SEEDS);
}
