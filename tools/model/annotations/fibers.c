#include "tools/model/annotations/fibers.h"

#include "runtime/shared/base/memory.h"
#include "tools/model/ordering.h"
#include "tools/model/record_fields.h"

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
    if (!model->in_window || !thread->selected || !fiber->run_in_zone)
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
    fiber->run_in_zone = thread->in_zone;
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
    const struct fibers *fibers = state;
    struct fiber *fiber = thread->parts[PART_FIBERS];
    if (!fiber)
        return;
    fiber->run_in_zone |= thread->in_zone;
    fiber->totals.zones += event->type == EVENT_ZONE_BEGIN && model_counts(fibers->model, thread);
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
        fiber->run_in_zone = (*thread)->in_zone;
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

static void run_fields(struct fields *fields, struct fiber *fiber)
{
    struct model *model = fields->model;
    if (fields->in)
        begin_run(model, model_thread(model, fiber->process->id, fiber->last_tid), fiber);
    FIELDS_NUMBER(fields, fiber->run_start);
    FIELDS_NUMBER(fields, fiber->run_migrated);
    zone_start_fields(fields, &fiber->costs_at_run_start,
                      zone_costs_of_thread(model, fiber->thread), fiber->thread);
}

static void fiber_fields(struct fields *fields, struct fibers *fibers, bool living,
                         struct fiber *fiber)
{
    fiber->process = fields_process(fields, fiber->process);
    FIELDS_NUMBER(fields, fiber->id);
    if (fields->in)
        fiber = (living ? living_fiber : create_fiber)(fibers, fiber->process, fiber->id);
    FIELDS_NUMBER(fields, fiber->serial);
    FIELDS_NUMBER(fields, fiber->has_group);
    fields_signed(fields, &fiber->group);
    FIELDS_NUMBER(fields, fiber->last_tid);
    struct text name = fields_text(fields, text_of(fiber->name));
    if (fields->in)
        rename_fiber(fiber, name);
    FIELDS_WORDS(fields, &fiber->totals);
    if (!fields_keep_totals(fields))
        fiber->totals = (struct fiber_totals){0};
    if (living && fields_number(fields, fiber->thread != NULL))
        run_fields(fields, fiber);
    if (!living && fields->in)
        keep_ended(fibers, fiber);
}

static void others_fields(struct fields *fields, struct fibers *fibers)
{
    FIELDS_NUMBER(fields, fibers->last_serial);
    if (!fields_keep_totals(fields))
        return;
    FIELDS_NUMBER(fields, fibers->others);
    FIELDS_WORDS(fields, &fibers->others_totals);
}

static void save(void *state)
{
    struct fibers *fibers = state;
    MAP_FOR_EACH (entry, &fibers->living)
        RECORD_SAVE(fibers->model, RECORD_LIVING, fiber_fields, fibers, true,
                    (struct fiber *)(uintptr_t)entry->value);
    ARRAY_FOR_EACH (fiber, &fibers->ended)
        RECORD_SAVE(fibers->model, RECORD_ENDED, fiber_fields, fibers, false, *fiber);
    RECORD_SAVE(fibers->model, RECORD_OTHERS, others_fields, fibers);
}

static void load(void *state, struct cursor *record)
{
    struct fibers *fibers = state;
    struct fields fields = {.model = fibers->model, .in = record};
    uint64_t tag = cursor_number(record);
    if (tag == RECORD_LIVING || tag == RECORD_ENDED)
        fiber_fields(&fields, fibers, tag == RECORD_LIVING, &(struct fiber){0});
    else if (tag == RECORD_OTHERS)
        others_fields(&fields, fibers);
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
    model_subscribe(model, EVENT_ZONE_NAME, on_zone, fibers);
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
