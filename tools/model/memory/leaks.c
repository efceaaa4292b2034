#include "tools/model/memory/leaks.h"

#include <stdlib.h>

#include "runtime/shared/base/memory.h"
#include "tools/model/record_fields.h"

// The first number of each checkpoint record. Part of the format.
enum { SAVED_TOTALS = 1, SAVED_SITE };

// Process 0 holds the sum of the processes that have ended.
struct leaks_state {
    struct model *model;
    uint32_t kept_stack; // Of the last KEPT.
};

static struct leaks *leaks_of(struct model_process *process)
{
    if (!process->parts[PART_LEAKS])
        process->parts[PART_LEAKS] = memory_zeroed(1, sizeof(struct leaks));
    return process->parts[PART_LEAKS];
}

static struct leak_site *site_of(struct leaks *leaks, uint32_t stack)
{
    if (!map_get(&leaks->numbers, stack)) {
        ARRAY_ADD(&leaks->sites)->stack = stack;
        map_put(&leaks->numbers, stack, leaks->sites.count);
    }
    return &leaks->sites.items[map_get(&leaks->numbers, stack) - 1];
}

const struct leak_site *leaks_find(const struct leaks *leaks, uint32_t stack)
{
    uint64_t number = map_get(&leaks->numbers, stack);
    return number ? &leaks->sites.items[number - 1] : NULL;
}

void leaks_free(struct leaks *leaks)
{
    ARRAY_FREE(&leaks->sites);
    map_free(&leaks->numbers);
}

static void add(struct leaks *sum, const struct leaks *more)
{
    sum->totals.checks += more->totals.checks;
    sum->totals.partial_checks += more->totals.partial_checks;
    sum->totals.checked_blocks += more->totals.checked_blocks;
    sum->totals.checked_bytes += more->totals.checked_bytes;
    sum->totals.longest_pause_ns =
        GREATER(sum->totals.longest_pause_ns, more->totals.longest_pause_ns);
    ARRAY_FOR_EACH (other, &more->sites) {
        struct leak_site *site = site_of(sum, other->stack);
        site->blocks += other->blocks;
        site->bytes += other->bytes;
        site->indirect_bytes += other->indirect_bytes;
        if (other->keeper.bytes > site->keeper.bytes)
            site->keeper = other->keeper;
    }
}

struct leaks leaks_sum(const struct model *model)
{
    struct leaks sum = {0};
    add(&sum, leaks_of(model_process((struct model *)model, 0)));
    ARRAY_FOR_EACH (process, &model->processes)
        if ((*process)->parts[PART_LEAKS])
            add(&sum, (*process)->parts[PART_LEAKS]);
    return sum;
}

static void forget_process(void *state, struct model_process *process)
{
    (void)state;
    if (process->parts[PART_LEAKS])
        leaks_free(process->parts[PART_LEAKS]);
    free(process->parts[PART_LEAKS]);
    process->parts[PART_LEAKS] = NULL;
}

// A check does not know which thread or zone allocated a block.
static bool counts(const struct model *model, const struct model_process *process)
{
    return model->in_window && process->selected && !model->filter.thread && !model->filter.zone;
}

static void on_result(void *context, struct model_thread *thread, const struct event *event)
{
    struct leaks_state *state = context;
    if (!counts(state->model, thread->process))
        return;
    if (event->type == EVENT_LEAK_CHECK)
        forget_process(state, thread->process);
    struct leaks *leaks = leaks_of(thread->process);
    if (event->type == EVENT_LEAK_CHECK) {
        leaks->totals =
            (struct leak_totals){1, event->detail & LEAK_CHECK_PARTIAL, event->leak_check.paused_ns,
                                 event->leak_check.blocks, event->leak_check.bytes};
    } else if (event->type == EVENT_UNREACHABLE) {
        struct leak_site *site = site_of(leaks, (uint32_t)event->unreachable.stack);
        site->blocks = event->unreachable.blocks;
        site->bytes = event->unreachable.bytes;
        site->indirect_bytes = LESSER(event->unreachable.indirect_bytes, site->bytes);
    } else if (event->type == EVENT_KEPT) {
        state->kept_stack = (uint32_t)event->kept.stack;
        site_of(leaks, state->kept_stack)->keeper =
            (struct keeper){event->kept.bytes, event->kept.place, LESSER(event->detail, ROOT_OTHER),
                            (uint32_t)event->kept.module, .origin = (uint32_t)event->kept.origin};
    } else {
        struct keeper *keeper = &site_of(leaks, state->kept_stack)->keeper;
        if (keeper->step_count < LEAK_MOST_STEPS)
            keeper->steps[keeper->step_count++] = (uint32_t)event->kept_through.stack;
    }
}

static void *create(struct model *model)
{
    struct leaks_state *state = memory_zeroed(1, sizeof *state);
    state->model = model;
    model_subscribe(model, EVENT_LEAK_CHECK, on_result, state);
    model_subscribe(model, EVENT_UNREACHABLE, on_result, state);
    model_subscribe(model, EVENT_KEPT, on_result, state);
    model_subscribe(model, EVENT_KEPT_THROUGH, on_result, state);
    return state;
}

static void end_process(void *context, struct model_process *process)
{
    const struct leaks_state *state = context;
    if (process->parts[PART_LEAKS])
        add(leaks_of(model_process(state->model, 0)), process->parts[PART_LEAKS]);
    forget_process(context, process);
}

// Where the filters rule out what is loaded, it goes to `ignored`.
static struct leaks *owner_fields(struct fields *fields, struct model_process *process,
                                  struct leaks *ignored)
{
    process = fields_process(fields, process);
    bool is_wanted =
        fields->out || (process->id ? !fields->model->filter.from && counts(fields->model, process)
                                    : fields_keep_totals(fields));
    return is_wanted ? leaks_of(process) : ignored;
}

static void totals_fields(struct fields *fields, struct model_process *process,
                          struct leaks *ignored)
{
    struct leaks *leaks = owner_fields(fields, process, ignored);
    FIELDS_WORDS(fields, &leaks->totals);
}

static void site_fields(struct fields *fields, struct model_process *process, struct leaks *ignored,
                        uint32_t stack)
{
    struct leaks *leaks = owner_fields(fields, process, ignored);
    fields_id(fields, &stack, FIELD_STACK);
    struct leak_site *site = site_of(leaks, stack);
    FIELDS_NUMBER(fields, site->blocks);
    FIELDS_NUMBER(fields, site->bytes);
    FIELDS_AT_MOST(fields, site->indirect_bytes, site->bytes);
    FIELDS_NUMBER(fields, site->keeper.bytes);
    FIELDS_NUMBER(fields, site->keeper.place);
    FIELDS_AT_MOST(fields, site->keeper.kind, ROOT_OTHER);
    fields_id(fields, &site->keeper.module, FIELD_MODULE);
    fields_id(fields, &site->keeper.origin, FIELD_STACK);
    FIELDS_AT_MOST(fields, site->keeper.step_count, LEAK_MOST_STEPS);
    for (uint32_t step = 0; step < site->keeper.step_count; step++)
        fields_id(fields, &site->keeper.steps[step], FIELD_STACK);
}

static void save_process(struct model *model, struct model_process *process)
{
    if (!process->parts[PART_LEAKS])
        return;
    RECORD_SAVE(model, SAVED_TOTALS, totals_fields, process, NULL);
    ARRAY_FOR_EACH (site, &leaks_of(process)->sites)
        RECORD_SAVE(model, SAVED_SITE, site_fields, process, NULL, site->stack);
}

static void save(void *context)
{
    struct model *model = ((struct leaks_state *)context)->model;
    save_process(model, model_process(model, 0));
    ARRAY_FOR_EACH (process, &model->processes)
        save_process(model, *process);
}

static void load(void *context, struct cursor *record)
{
    struct fields fields = {.model = ((struct leaks_state *)context)->model, .in = record};
    struct leaks ignored = {0};
    uint64_t kind = cursor_number(record);
    if (kind == SAVED_TOTALS)
        totals_fields(&fields, NULL, &ignored);
    else if (kind == SAVED_SITE)
        site_fields(&fields, NULL, &ignored, 0);
    leaks_free(&ignored);
}

const struct model_part leaks_part = {
    .id = PART_LEAKS,
    .create = create,
    .destroy = free,
    .end_process = end_process,
    .forget_process = forget_process,
    .save = save,
    .load = load,
};
