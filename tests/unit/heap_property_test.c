// Random histories of a correct program, against a model that follows the definitions word by word.
#include <string.h>

#include "tests/unit/heap_script.h"
#include "tests/unit/unit.h"
#include "tools/model/memory/mappings.h"

enum { EVENTS = 3000, PROCESSES = 2, THREADS = 3, MOST_ADDRESSES = 200, SEEDS = 60 };

struct history {
    struct event events[EVENTS + 8];
    size_t count;
    uint64_t seed, time;
};

static void add(struct history *history, uint32_t process, struct event event)
{
    history->time += heap_script_random(&history->seed, 50) ? 20 : 1000000;
    event.process = process;
    event.time = history->time;
    history->events[history->count++] = event;
}

static void add_call(struct history *history, uint32_t process, bool *live, size_t addresses)
{
    uint64_t *seed = &history->seed;
    uint32_t tid = 1 + (uint32_t)heap_script_random(seed, THREADS);
    uint64_t slot = heap_script_random(seed, addresses),
             other = heap_script_random(seed, addresses);
    uint64_t stack = 1 + heap_script_random(seed, SCRIPT_STACKS - 1);
    uint64_t size = heap_script_random(seed, 2000), choice = heap_script_random(seed, 10);
    if (!live[slot]) {
        add(history, process, HEAP_EVENT(tid, ALLOC, 0, stack, size, slot));
        live[slot] = true;
    } else if (choice == 0) {
        add(history, process, HEAP_EVENT(tid, FREE, FREE_BY_REALLOC, slot));
        add(history, process, HEAP_EVENT(tid, REALLOC_FAILED, 0, slot));
    } else if (choice < 3) {
        other = live[other] ? slot : other;
        add(history, process, HEAP_EVENT(tid, FREE, FREE_BY_REALLOC, slot));
        add(history, process, HEAP_EVENT(tid, ALLOC, ALLOC_REALLOC, stack, size, other));
        live[slot] = false;
        live[other] = true;
    } else {
        add(history, process,
            choice == 3 ? HEAP_EVENT(tid, FREE_SUSPECT, 0, stack, slot)
                        : HEAP_EVENT(tid, FREE, 0, slot));
        live[slot] = false;
    }
}

// Few addresses make every kind of reuse frequent; many make the table grow.
static struct history *make_history(int seed)
{
    static struct history history;
    bool live[PROCESSES + 1][MOST_ADDRESSES] = {0};
    history = (struct history){.seed = (uint64_t)seed << 32, .time = 1000};
    while (history.count < EVENTS / 2)
        add_call(&history, 2, live[2], seed % 2 ? 3 : MOST_ADDRESSES);
    while (history.count < EVENTS * 3 / 4) {
        uint32_t process = 1 + (uint32_t)heap_script_random(&history.seed, PROCESSES);
        add_call(&history, process, live[process], seed % 2 ? 3 : MOST_ADDRESSES);
    }
    add(&history, 2, HEAP_EVENT(0, PROCESS_END, ENDING_EXITED, 0));
    while (history.count < EVENTS)
        add_call(&history, 1, live[1], seed % 2 ? 3 : MOST_ADDRESSES);
    return &history;
}

static struct heap_script start(const struct model_filter *filter, uint64_t sample_bytes)
{
    struct heap_script script = heap_script_create(filter, sample_bytes);
    heap_script_spawn(&script, 1, ORIGIN_EXEC);
    heap_script_spawn(&script, 2, ORIGIN_EXEC);
    return script;
}

struct naive_process {
    const struct event *live[MOST_ADDRESSES], *last_allocation[THREADS + 1];
    bool has_ended;
};

struct naive {
    struct model_filter filter;
    uint32_t tid; // 0 for all.
    struct naive_process processes[PROCESSES + 1];
    uint64_t peak;
    struct heap_figures sites[SCRIPT_STACKS];
};

static bool is_selected(const struct naive *naive, const struct event *allocation)
{
    return allocation && (!naive->tid || allocation->thread == naive->tid);
}

static void look_for_peak(struct naive *naive)
{
    uint64_t total = 0, bytes[SCRIPT_STACKS] = {0};
    for (const struct naive_process *process = naive->processes;
         process <= naive->processes + PROCESSES; process++) {
        for (size_t i = 0; i < MOST_ADDRESSES && !process->has_ended; i++) {
            if (is_selected(naive, process->live[i])) {
                total += process->live[i]->alloc.size;
                bytes[process->live[i]->alloc.stack] += process->live[i]->alloc.size;
            }
        }
    }
    for (size_t stack = 0; stack < SCRIPT_STACKS && total > naive->peak; stack++)
        naive->sites[stack].peak_bytes = bytes[stack];
    naive->peak = GREATER(naive->peak, total);
}

static void naive_step(struct naive *naive, const struct event *event)
{
    struct naive_process *process = &naive->processes[event->process];
    bool counts = event->time >= naive->filter.from;
    if (counts)
        look_for_peak(naive);
    process->has_ended |= event->type == EVENT_PROCESS_END;
    if (event->type == EVENT_ALLOC) {
        process->live[event->alloc.address] = process->last_allocation[event->thread] = event;
        naive->sites[event->alloc.stack].allocations += counts && is_selected(naive, event);
        if (counts && is_selected(naive, event))
            naive->sites[event->alloc.stack].allocated_bytes += event->alloc.size;
    } else if (event->type == EVENT_PROCESS_END && !counts) {
        *process = (struct naive_process){0};
    } else if ((event->type == EVENT_FREE || event->type == EVENT_FREE_SUSPECT) &&
               event[1].type != EVENT_REALLOC_FAILED) {
        const struct event **block = &process->live[event->fields[event->type != EVENT_FREE]];
        if (counts && is_selected(naive, *block)) {
            naive->sites[(*block)->alloc.stack].frees++;
            naive->sites[(*block)->alloc.stack].temporary_allocations +=
                process->last_allocation[event->thread] == *block &&
                (*block)->time >= naive->filter.from;
        }
        *block = NULL;
    }
}

static void run_naively(struct naive *naive, const struct history *history)
{
    for (size_t i = 0; i < history->count && history->events[i].time <= naive->filter.to; i++)
        naive_step(naive, &history->events[i]);
    for (struct naive_process *each = naive->processes; each <= naive->processes + PROCESSES;
         each++) {
        look_for_peak(naive);
        for (size_t i = 0; i < MOST_ADDRESSES; i++) {
            if (is_selected(naive, each->live[i])) {
                naive->sites[each->live[i]->alloc.stack].leaked_allocations++;
                naive->sites[each->live[i]->alloc.stack].leaked_bytes += each->live[i]->alloc.size;
            }
        }
    }
}

// A time between two calls, in the given half of the history.
static uint64_t random_edge(struct history *history, size_t half)
{
    size_t index = half * EVENTS / 2 + heap_script_random(&history->seed, EVENTS / 2 - 2);
    return history
               ->events[index + (history->events[index].type == EVENT_FREE &&
                                 history->events[index].detail == FREE_BY_REALLOC)]
               .time +
           1;
}

START_TEST(every_figure_equals_the_naive_one_under_any_filter)
{
    struct history *history = make_history(_i);
    struct naive naive = {.filter.to = UINT64_MAX};
    if (_i % 3 == 1)
        naive.filter =
            (struct model_filter){.from = random_edge(history, 0), .to = random_edge(history, 1)};
    if (_i % 5 == 2) {
        naive.tid = 2;
        naive.filter.thread = "2";
    }
    struct heap_script script = start(&naive.filter, 0);
    model_apply(script.model, history->events, history->count);
    heap_script_finish(&script);
    run_naively(&naive, history);
    for (uint32_t stack = 0; stack < SCRIPT_STACKS; stack++) {
        struct heap_figures got = heap_script_site(&script, 0, stack).figures;
        const struct heap_figures *wanted = &naive.sites[stack];
        ck_assert_uint_eq(got.allocations, wanted->allocations);
        ck_assert_uint_eq(got.allocated_bytes, wanted->allocated_bytes);
        ck_assert_uint_eq(got.frees, wanted->frees);
        ck_assert_uint_eq(got.temporary_allocations, wanted->temporary_allocations);
        ck_assert_uint_eq(got.peak_bytes, wanted->peak_bytes);
        ck_assert_uint_eq(got.leaked_allocations, wanted->leaked_allocations);
        ck_assert_uint_eq(got.leaked_bytes, wanted->leaked_bytes);
    }
    ck_assert_uint_gt(script.summary->pools.items[0].figures.allocations, 0);
    ck_assert_uint_eq(script.summary->errors.count, 0);
    heap_script_destroy(&script);
}

static bool fails(const struct event *event)
{
    return event[0].type == EVENT_REALLOC_FAILED || event[1].type == EVENT_REALLOC_FAILED;
}

// As the clock may: neighbours of two threads change places.
static void swap_near_ties(struct history *history)
{
    for (struct event *event = history->events; event + 2 < history->events + history->count;
         event++) {
        if (event[0].thread == event[1].thread || !event[0].thread || !event[1].thread ||
            event[1].time - event[0].time > 1000 || fails(event) || fails(event + 1) ||
            heap_script_random(&history->seed, 2))
            continue;
        struct event first = event[0], second = event[1];
        first.time = event[1].time;
        second.time = event[0].time;
        event[0] = second;
        *++event = first;
    }
}

START_TEST(near_ties_make_no_false_leak_and_no_false_error)
{
    struct history *history = make_history(2 * _i + 1);
    struct naive naive = {.filter.to = UINT64_MAX};
    run_naively(&naive, history);
    swap_near_ties(history);
    struct heap_script script = start(NULL, 0);
    model_apply(script.model, history->events, history->count);
    heap_script_finish(&script);
    for (uint32_t stack = 0; stack < SCRIPT_STACKS; stack++) {
        struct heap_figures got = heap_script_site(&script, 0, stack).figures;
        ck_assert_uint_eq(got.frees, naive.sites[stack].frees);
        ck_assert_uint_eq(got.leaked_bytes, naive.sites[stack].leaked_bytes);
    }
    const struct heap_pool *pool = &script.summary->pools.items[0];
    ck_assert_uint_eq(script.summary->errors.count + pool->unknown_frees + pool->missed_frees, 0);
    heap_script_destroy(&script);
}

// Turns some events into pool calls, mappings and wild frees, so that all kinds of state exist.
static void add_variety(struct history *history)
{
    static const uint8_t types[] = {EVENT_POOL_ALLOC, EVENT_POOL_FREE, EVENT_MAP, EVENT_UNMAP,
                                    EVENT_FREE_SUSPECT};
    for (struct event *event = history->events; event < history->events + history->count; event++) {
        if (!event->thread || heap_script_random(&history->seed, 8))
            continue;
        event->type = types[heap_script_random(&history->seed, COUNT_OF(types))];
        for (size_t field = 0; field < EVENT_MAX_FIELDS; field++)
            event->fields[field] = heap_script_random(&history->seed, SCRIPT_NAMES);
        event->detail = (uint8_t)heap_script_random(&history->seed, 2);
    }
}

static void put_series(struct buffer *out, const struct series *series,
                       const struct timeline *timeline)
{
    uint64_t values[TIMELINE_SAMPLES];
    series_sample(series, timeline, values);
    buffer_append(out, values, timeline->count * sizeof *values);
}

#define PUT(out, ...) \
    buffer_append(out, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))

static struct buffer everything_in(struct heap_script *script)
{
    struct buffer out = {0};
    heap_script_finish(script);
    struct heap_summary *summary = script->summary;
    ARRAY_FOR_EACH (site, &summary->sites) {
        buffer_append(&out, &site->figures, sizeof site->figures);
        PUT(&out, site->stack, site->pool, site->largest_size, site->mean_lifetime_ns,
            site->oldest_age_ns, site->newest_age_ns, (uint64_t)site->growth.bytes_per_s);
        put_series(&out, &site->live, &summary->timeline);
    }
    ARRAY_FOR_EACH (pool, &summary->pools) {
        PUT(&out, pool->name, pool->figures.peak_bytes, pool->peak_time, pool->unknown_frees,
            pool->missed_frees);
        buffer_append(&out, pool->sizes, sizeof pool->sizes);
        buffer_append(&out, pool->lifetimes, sizeof pool->lifetimes);
        put_series(&out, &pool->live, &summary->timeline);
    }
    ARRAY_FOR_EACH (process, &summary->processes) {
        PUT(&out, process->process, process->allocations, process->peak_bytes, process->live_bytes);
        put_series(&out, &process->live, &summary->timeline);
        put_series(&out, &process->footprint, &summary->timeline);
    }
    ARRAY_FOR_EACH (error, &summary->errors)
        PUT(&out, error->kind, error->stack, error->allocation_stack, error->count, error->time);
    ARRAY_FOR_EACH (site, &((struct mappings *)model_part(script->model, PART_MAPPINGS))->sites)
        PUT(&out, site->stack, site->count, site->mapped_bytes, site->peak_bytes, site->live_bytes);
    PUT(&out, script->model->events, model_thread(script->model, 1, 1)->allocations);
    heap_script_destroy(script);
    return out;
}

START_TEST(a_checkpoint_and_its_tail_equal_a_full_replay)
{
    struct history *history = make_history(_i);
    uint64_t sample_bytes = _i % 3 ? 0 : 4096;
    swap_near_ties(history);
    add_variety(history);
    struct heap_script whole = start(NULL, sample_bytes), cut = start(NULL, sample_bytes);
    model_apply(whole.model, history->events, history->count);
    for (size_t done = 0, length; done < history->count; done += length) {
        length = heap_script_random(&history->seed, 300);
        length = LESSER(length, history->count - done);
        heap_script_reload(&cut, NULL);
        model_apply(cut.model, history->events + done, length);
    }
    struct buffer wanted = everything_in(&whole), got = everything_in(&cut);
    ck_assert_uint_eq(got.size, wanted.size);
    ck_assert(memcmp(got.bytes, wanted.bytes, got.size) == 0);
    buffer_free(&wanted);
    buffer_free(&got);
}

static void keep_block(void *saved, const struct block *block)
{
    buffer_append(saved, block->bytes, block->size);
}

// The sanitizers are the judge of most of this.
START_TEST(a_mangled_checkpoint_leaves_a_model_that_still_counts)
{
    struct history *history = make_history(_i);
    struct heap_script first = start(NULL, 0);
    struct buffer saved = {0};
    add_variety(history);
    model_apply(first.model, history->events, EVENTS * 7 / 8);
    model_save(first.model, keep_block, &saved);
    heap_script_destroy(&first);
    for (int round = 0; round < 40; round++) {
        struct heap_script script = heap_script_create(NULL, round % 2 ? 0 : 64);
        uint8_t *byte = &saved.bytes[heap_script_random(&history->seed, saved.size)], old = *byte;
        *byte = (uint8_t)heap_script_random(&history->seed, 256);
        if (!model_load(script.model, &(struct block){.bytes = saved.bytes, .size = saved.size}))
            *byte = old;
        model_apply(script.model, history->events + EVENTS * 7 / 8, EVENTS / 8);
        heap_script_spawn(&script, UINT32_MAX, ORIGIN_EXEC);
        PLAY(&script, 1, ALLOC, 0, 1, 1 << 20, 0x100);
        heap_script_finish(&script);
        ck_assert_uint_eq(heap_live_bytes(script.heap, model_process(script.model, UINT32_MAX)),
                          1 << 20);
        heap_script_destroy(&script);
    }
    buffer_free(&saved);
}

UNIT_SUITE(heap_properties)
{
    tcase_add_loop_test(tests, every_figure_equals_the_naive_one_under_any_filter, 0, SEEDS);
    tcase_add_loop_test(tests, near_ties_make_no_false_leak_and_no_false_error, 0, SEEDS);
    tcase_add_loop_test(tests, a_mangled_checkpoint_leaves_a_model_that_still_counts, 0, SEEDS);
    tcase_add_loop_test(tests, a_checkpoint_and_its_tail_equal_a_full_replay, 0, SEEDS);
}
