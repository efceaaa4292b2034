#include "tools/model/signals/fibers.h"

#include "runtime/base/memory.h"
#include "tools/model/locks/locks.h"
#include "tools/model/ordering.h"
#include "tools/model/words.h"

enum record_tag { RECORD_OTHERS = 1, RECORD_LIVING = 2, RECORD_ENDED = 3 };

static uint64_t key_of(const struct model_process *process, uint64_t id)
{
    return hash_combine(hash_word(process->id), id);
}

static struct fiber *create_fiber(struct fibers *fibers, struct model_process *process, uint64_t id)
{
    struct fiber *fiber = memory_zeroed(1, sizeof *fiber);
    *fiber = (struct fiber){.process = process, .id = id, .serial = ++fibers->last_serial};
    return fiber;
}

static void destroy_fiber(struct fiber *fiber)
{
    free(fiber->name);
    free(fiber);
}

static struct fiber *living_fiber(struct fibers *fibers, struct model_process *process, uint64_t id)
{
    struct fiber *fiber = map_get_pointer(&fibers->living, key_of(process, id));
    if (!fiber) {
        fiber = create_fiber(fibers, process, id);
        map_put_pointer(&fibers->living, key_of(process, id), fiber);
    }
    return fiber;
}

static void rename_fiber(struct fiber *fiber, struct text name)
{
    free(fiber->name);
    fiber->name = name.length
                      ? memory_copy_text(name.bytes, LESSER(name.length, FIBER_MAX_NAME_BYTES))
                      : NULL;
}

static void add_totals(struct fiber_totals *sum, const struct fiber_totals *totals)
{
    sum->runs += totals->runs;
    sum->running_ns += totals->running_ns;
    sum->longest_run_ns = GREATER(sum->longest_run_ns, totals->longest_run_ns);
    sum->migrations += totals->migrations;
    sum->zones += totals->zones;
    sum->costs = zone_costs_plus(sum->costs, totals->costs);
}

static void end_run(const struct model *model, struct model_thread *thread)
{
    struct fiber *fiber = thread->parts[PART_FIBERS];
    if (!fiber)
        return;
    thread->parts[PART_FIBERS] = fiber->thread = NULL;
    if (!model->in_window || !thread->selected)
        return;
    uint64_t duration = model->now - LESSER(fiber->run_start, model->now);
    struct fiber_totals run = {
        .runs = 1,
        .running_ns = duration,
        .longest_run_ns = duration,
        .migrations = fiber->run_migrated,
        .costs = zone_costs_since(zone_costs_of_thread(model, thread), fiber->costs_at_run_start),
    };
    add_totals(&fiber->totals, &run);
}

static void begin_run(const struct model *model, struct model_thread *thread, struct fiber *fiber)
{
    end_run(model, thread);
    if (fiber->thread)
        end_run(model, fiber->thread);
    thread->parts[PART_FIBERS] = fiber;
    fiber->thread = thread;
    fiber->run_start = model->now;
    fiber->costs_at_run_start = zone_costs_of_thread(model, thread);
    fiber->run_migrated = fiber->last_tid && fiber->last_tid != thread->tid;
    fiber->last_tid = thread->tid;
}

static int compare_serials(const void *left, const void *right)
{
    const struct fiber *a = *(struct fiber *const *)left, *b = *(struct fiber *const *)right;
    return COMPARE(a->serial, b->serial);
}

static int compare_running_times(const void *left, const void *right)
{
    uint64_t a = (*(struct fiber *const *)left)->totals.running_ns;
    uint64_t b = (*(struct fiber *const *)right)->totals.running_ns;
    return COMPARE(b, a) ?: compare_serials(left, right);
}

static void keep_ended(struct fibers *fibers, struct fiber *fiber)
{
    *ARRAY_ADD(&fibers->ended) = fiber;
    if (fibers->ended.count < 2 * (size_t)FIBERS_KEPT_AFTER_END)
        return;
    ARRAY_SORT(&fibers->ended, compare_running_times);
    while (fibers->ended.count > FIBERS_KEPT_AFTER_END) {
        struct fiber *folded = fibers->ended.items[--fibers->ended.count];
        fibers->others += folded->totals.runs > 0;
        add_totals(&fibers->others_totals, &folded->totals);
        destroy_fiber(folded);
    }
}

static void on_name(void *state, struct model_thread *thread, const struct event *event)
{
    rename_fiber(living_fiber(state, thread->process, event->fiber_name.fiber),
                 *event->fiber_name.name);
}

static void on_hint(void *state, struct model_thread *thread, const struct event *event)
{
    struct fiber *fiber = living_fiber(state, thread->process, event->fiber_hint.fiber);
    fiber->group = event->fiber_hint.group;
    fiber->has_group = true;
}

static void on_switch(void *state, struct model_thread *thread, const struct event *event)
{
    struct fibers *fibers = state;
    if (event->type == EVENT_FIBER_ENTER && event->fiber_enter.fiber)
        begin_run(fibers->model, thread,
                  living_fiber(fibers, thread->process, event->fiber_enter.fiber));
    else
        end_run(fibers->model, thread);
}

static void on_end(void *state, struct model_thread *thread, const struct event *event)
{
    struct fibers *fibers = state;
    uint64_t key = key_of(thread->process, event->fiber_end.fiber);
    struct fiber *fiber = (struct fiber *)(uintptr_t)map_remove(&fibers->living, key);
    if (!fiber)
        return;
    if (fiber->thread)
        end_run(fibers->model, fiber->thread);
    keep_ended(fibers, fiber);
}

static void on_zone(void *state, struct model_thread *thread, const struct event *event)
{
    (void)event;
    const struct fibers *fibers = state;
    struct fiber *fiber = thread->parts[PART_FIBERS];
    if (fiber)
        fiber->totals.zones += fibers->model->in_window && thread->selected;
}

static void open_window(void *state)
{
    const struct model *model = ((struct fibers *)state)->model;
    ARRAY_FOR_EACH (thread, &model->threads) {
        struct fiber *fiber = (*thread)->parts[PART_FIBERS];
        if (!fiber || fiber->run_start >= model->filter.from)
            continue;
        fiber->run_start = model->filter.from;
        fiber->costs_at_run_start = zone_costs_of_thread(model, *thread);
        fiber->run_migrated = false;
    }
}

static void end_process(void *state, struct model_process *process)
{
    const struct model *model = ((struct fibers *)state)->model;
    ARRAY_FOR_EACH (thread, &model->threads)
        if (!process || (*thread)->process == process)
            end_run(model, *thread);
}

static void finish(void *state)
{
    end_process(state, NULL);
}

static void forget_thread(void *state, struct model_thread *thread)
{
    (void)state;
    struct fiber *fiber = thread->parts[PART_FIBERS];
    if (fiber)
        thread->parts[PART_FIBERS] = fiber->thread = NULL;
}

static void save_fiber(struct model *model, struct buffer *record, enum record_tag tag,
                       const struct fiber *fiber)
{
    record->size = 0;
    NUMBERS_SAVE(record, tag, fiber->process->id, fiber->id, fiber->serial, fiber->has_group,
                 zigzag_encode(fiber->group), fiber->last_tid);
    buffer_put_text(record, text_of(fiber->name));
    WORDS_SAVE(record, &fiber->totals);
    buffer_put_number(record, fiber->thread != NULL);
    if (fiber->thread) {
        struct zone_costs costs_so_far =
            zone_costs_minus(zone_costs_of_thread(model, fiber->thread), fiber->costs_at_run_start);
        costs_so_far.wait_ns -= locks_pending_wait_ns(model, fiber->thread);
        NUMBERS_SAVE(record, fiber->run_start, fiber->run_migrated);
        WORDS_SAVE(record, &costs_so_far);
    }
    model_save_record(model, record);
}

static void save(void *state)
{
    struct fibers *fibers = state;
    struct buffer record = {0};
    MAP_FOR_EACH (entry, &fibers->living)
        save_fiber(fibers->model, &record, RECORD_LIVING, (struct fiber *)(uintptr_t)entry->value);
    ARRAY_FOR_EACH (fiber, &fibers->ended)
        save_fiber(fibers->model, &record, RECORD_ENDED, *fiber);
    record.size = 0;
    NUMBERS_SAVE(&record, RECORD_OTHERS, fibers->last_serial, fibers->others);
    WORDS_SAVE(&record, &fibers->others_totals);
    model_save_record(fibers->model, &record);
    buffer_free(&record);
}

static void load_run(struct model *model, struct fiber *fiber, struct cursor *record)
{
    struct model_thread *thread = model_thread(model, fiber->process->id, fiber->last_tid);
    begin_run(model, thread, fiber);
    fiber->run_start = cursor_number(record);
    fiber->run_migrated = cursor_number(record);
    struct zone_costs costs_so_far;
    WORDS_LOAD(record, &costs_so_far);
    fiber->costs_at_run_start = zone_costs_minus(fiber->costs_at_run_start, costs_so_far);
    fiber->costs_at_run_start.wait_ns -= locks_pending_wait_ns(model, thread);
}

static void load_fiber(struct fibers *fibers, bool living, struct cursor *record)
{
    struct model_process *process = model_process(fibers->model, (uint32_t)cursor_number(record));
    uint64_t id = cursor_number(record);
    struct fiber *fiber = (living ? living_fiber : create_fiber)(fibers, process, id);
    fiber->serial = cursor_number(record);
    fiber->has_group = cursor_number(record);
    fiber->group = zigzag_decode(cursor_number(record));
    fiber->last_tid = (uint32_t)cursor_number(record);
    rename_fiber(fiber, cursor_text(record));
    WORDS_LOAD(record, &fiber->totals);
    if (!model_checkpoint_counts(fibers->model))
        fiber->totals = (struct fiber_totals){0};
    if (!living)
        keep_ended(fibers, fiber);
    else if (cursor_number(record))
        load_run(fibers->model, fiber, record);
}

static void load(void *state, struct cursor *record)
{
    struct fibers *fibers = state;
    uint64_t tag = cursor_number(record);
    if (tag == RECORD_LIVING || tag == RECORD_ENDED)
        load_fiber(fibers, tag == RECORD_LIVING, record);
    if (tag != RECORD_OTHERS)
        return;
    fibers->last_serial = cursor_number(record);
    if (!model_checkpoint_counts(fibers->model))
        return;
    fibers->others = cursor_number(record);
    WORDS_LOAD(record, &fibers->others_totals);
}

static void *create(struct model *model)
{
    struct fibers *fibers = memory_zeroed(1, sizeof *fibers);
    fibers->model = model;
    // The zones of a fiber that ends are closed first, so their observers still find its name.
    model_attach(model, &zones_part);
    model_subscribe(model, EVENT_FIBER_NAME, on_name, fibers);
    model_subscribe(model, EVENT_FIBER_HINT, on_hint, fibers);
    model_subscribe(model, EVENT_FIBER_ENTER, on_switch, fibers);
    model_subscribe(model, EVENT_FIBER_LEAVE, on_switch, fibers);
    model_subscribe(model, EVENT_THREAD_END, on_switch, fibers);
    model_subscribe(model, EVENT_FIBER_END, on_end, fibers);
    model_subscribe(model, EVENT_ZONE_BEGIN, on_zone, fibers);
    return fibers;
}

static void destroy(void *state)
{
    struct fibers *fibers = state;
    MAP_FOR_EACH (entry, &fibers->living)
        destroy_fiber((struct fiber *)(uintptr_t)entry->value);
    ARRAY_FOR_EACH (fiber, &fibers->ended)
        destroy_fiber(*fiber);
    map_free(&fibers->living);
    ARRAY_FREE(&fibers->ended);
    free(fibers);
}

const struct model_part fibers_part = {
    .id = PART_FIBERS,
    .create = create,
    .destroy = destroy,
    .open_window = open_window,
    .end_process = end_process,
    .forget_thread = forget_thread,
    .finish = finish,
    .save = save,
    .load = load,
};

fiber_list fibers_list(const struct fibers *fibers)
{
    fiber_list list = {0};
    MAP_FOR_EACH (entry, &fibers->living)
        *ARRAY_ADD(&list) = (struct fiber *)(uintptr_t)entry->value;
    ARRAY_FOR_EACH (fiber, &fibers->ended)
        *ARRAY_ADD(&list) = *fiber;
    ARRAY_SORT(&list, compare_serials);
    return list;
}

const char *fibers_name(const struct fibers *fibers, const struct model_process *process,
                        uint64_t id)
{
    const struct fiber *fiber = map_get_pointer(&fibers->living, key_of(process, id));
    return fiber ? fiber->name : NULL;
}
