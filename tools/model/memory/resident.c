#include "tools/model/memory/resident.h"

#include <math.h>
#include <stdlib.h>

#include "runtime/shared/base/memory.h"
#include "tools/model/heap/heap.h"
#include "tools/model/memory/mappings.h"
#include "tools/model/memory/readings.h"
#include "tools/model/record_fields.h"

static struct readings *readings_of(struct model_process *process)
{
    if (!process->parts[PART_RESIDENT])
        process->parts[PART_RESIDENT] = memory_zeroed(1, sizeof(struct readings));
    return process->parts[PART_RESIDENT];
}

static void set(struct resident *resident, struct readings *readings, enum reading reading,
                uint64_t value)
{
    gauge_set(&readings->gauges[reading], &resident->timeline, resident->model->now, value);
}

// A later census of the same pages explains the peak better.
static void note_peak(const struct model_process *process, struct readings *readings, uint64_t now)
{
    uint64_t bytes = readings->gauges[ANONYMOUS].value + readings->gauges[FILE_BACKED].value;
    if (bytes < readings->peak_bytes)
        return;
    if (bytes > readings->peak_bytes)
        readings->peak_time = now;
    readings->peak_bytes = bytes;
    readings->peak = evidence_now(process);
}

// A RESIDENT follows.
static void on_census(void *state, struct model_thread *thread, const struct event *event)
{
    struct trend *trend = &readings_of(thread->process)->trend;
    (void)state;
    for (unsigned part = 0; part < CENSUS_PARTS; part++) {
        trend->grown[part] = excess(event->fields[part], trend->found[part]);
        trend->found[part] = event->fields[part];
    }
}

// Censuses are rarer than samples. What has come since the last one is put where the growth before
// it went, up to three times as much as that.
static void follow_trend(struct resident *resident, struct readings *readings)
{
    const struct trend *trend = &readings->trend;
    uint64_t found = 0, grown = 0;
    for (unsigned part = 0; part < CENSUS_PARTS; part++) {
        found += trend->found[part];
        grown += trend->grown[part];
    }
    double times = fmin(
        (double)excess(readings->gauges[ANONYMOUS].value, found) / (double)GREATER(grown, 1), 3);
    for (unsigned part = 0; part < CENSUS_PARTS && found; part++)
        set(resident, readings, IN_HEAP + part,
            trend->found[part] + (uint64_t)fmin((double)trend->grown[part] * times, 0x1p62));
}

static void on_counts(void *state, struct model_thread *thread, const struct event *event)
{
    struct readings *readings = readings_of(thread->process);
    struct process_counts now = {event->process_counts.minor_faults, event->process_counts.user_ns,
                                 event->process_counts.system_ns, event->process_counts.arenas};
    (void)state;
    // The kernel's totals reach back to before an exec or an attach.
    if (!readings->counts.minor_faults)
        readings->first_counts = now;
    readings->counts = now;
}

static void on_tree(void *state, struct model_thread *thread, const struct event *event)
{
    struct resident *resident = state;
    (void)thread;
    resident->tree.bytes = event->tree_resident.bytes;
    resident->tree.peak_bytes = GREATER(resident->tree.peak_bytes, resident->tree.bytes);
}

static void on_process_start(void *state, struct model_thread *thread, const struct event *event)
{
    const struct model_process *parent = thread->process->parent;
    const struct readings *parents = parent ? parent->parts[PART_RESIDENT] : NULL;
    (void)state;
    if (event->detail != ORIGIN_FORK || !parent)
        return;
    struct readings *readings = readings_of(thread->process);
    readings->inherited =
        usage_sum(heap_usage(parent), parents && parent->parent && !parent->parent->ended
                                          ? parents->inherited
                                          : (struct heap_usage){0});
    readings->is_late =
        !parent->selected || parent->origin == ORIGIN_LATE || (parents && parents->is_late);
}

static void on_resident(void *state, struct model_thread *thread, const struct event *event)
{
    struct resident *resident = state;
    struct readings *readings = readings_of(thread->process);
    uint64_t backed = event->resident.file + event->resident.shared;
    uint64_t recorder = event->resident.recorder;
    set(resident, readings, FILE_BACKED, excess(backed, recorder));
    set(resident, readings, ANONYMOUS,
        excess(event->resident.anonymous,
               excess(recorder, backed) + event->resident.recorder_anonymous));
    follow_trend(resident, readings);
    note_peak(thread->process, readings, resident->model->now);
}

static void on_allocator_stats(void *state, struct model_thread *thread, const struct event *event)
{
    struct readings *readings = readings_of(thread->process);
    set(state, readings, ALLOCATED, event->allocator_stats.allocated);
    set(state, readings, ACTIVE, event->allocator_stats.active);
    set(state, readings, ALLOCATOR_RESIDENT, event->allocator_stats.resident);
    set(state, readings, RETAINED, event->allocator_stats.retained);
}

static void on_heap_resident(void *state, struct model_thread *thread, const struct event *event)
{
    set(state, readings_of(thread->process), HEAP_MAPPED, event->heap_resident.mapped);
    set(state, readings_of(thread->process), HEAP_RESIDENT, event->heap_resident.resident);
}

static void *create(struct model *model)
{
    struct resident *resident = memory_zeroed(1, sizeof *resident);
    resident->model = model;
    resident->timeline = timeline_from(0);
    model_attach(model, &heap_part);
    model_attach(model, &mappings_part);
    model_subscribe(model, EVENT_RESIDENT, on_resident, resident);
    model_subscribe(model, EVENT_ALLOCATOR_STATS, on_allocator_stats, resident);
    model_subscribe(model, EVENT_HEAP_RESIDENT, on_heap_resident, resident);
    model_subscribe(model, EVENT_CENSUS, on_census, resident);
    model_subscribe(model, EVENT_PROCESS_COUNTS, on_counts, resident);
    model_subscribe(model, EVENT_TREE_RESIDENT, on_tree, resident);
    model_subscribe(model, EVENT_PROCESS_START, on_process_start, resident);
    return resident;
}

static void forget_process(void *state, struct model_process *process)
{
    struct readings *readings = process->parts[PART_RESIDENT];
    (void)state;
    for (unsigned reading = 0; readings && reading < READINGS; reading++)
        series_free(&readings->gauges[reading].history);
    free(readings);
    process->parts[PART_RESIDENT] = NULL;
}

static void open_window(void *state)
{
    struct resident *resident = state;
    uint64_t now = resident->model->now;
    resident->timeline = timeline_from(now);
    resident->tree.peak_bytes = 0;
    ARRAY_FOR_EACH (process, &resident->model->processes) {
        struct readings *readings = (*process)->parts[PART_RESIDENT];
        if (!readings)
            continue;
        for (unsigned reading = 0; reading < READINGS; reading++)
            gauge_restart(&readings->gauges[reading], now);
        readings->peak_bytes = 0;
        readings->first_counts = readings->counts;
        note_peak(*process, readings, now);
    }
}

static void readings_fields(struct fields *fields, struct readings *readings)
{
    FIELDS_NUMBER(fields, readings->peak_bytes);
    FIELDS_TIME(fields, readings->peak_time);
    for (unsigned reading = 0; reading < READINGS && fields_go_on(fields); reading++)
        fields_gauge(fields, &readings->gauges[reading]);
    if (!fields_go_on(fields))
        return;
    FIELDS_WORDS(fields, &readings->peak);
    FIELDS_WORDS(fields, &readings->inherited);
    FIELDS_WORDS(fields, &readings->counts);
    FIELDS_WORDS(fields, &readings->first_counts);
    FIELDS_WORDS(fields, &readings->trend);
    FIELDS_NUMBER(fields, readings->is_late);
}

static void tree_fields(struct fields *fields, struct resident *resident)
{
    FIELDS_WORDS(fields, &resident->tree);
}

// A record begins with its process, and that of process 0 is the whole tree's.
static void save(void *state)
{
    struct model *model = ((struct resident *)state)->model;
    struct buffer record = {0};
    struct fields fields = {.model = model, .out = &record};
    ARRAY_FOR_EACH (process, &model->processes) {
        if (!(*process)->parts[PART_RESIDENT])
            continue;
        fields_begin(&fields, (*process)->id);
        readings_fields(&fields, (*process)->parts[PART_RESIDENT]);
        model_save_record(model, &record);
    }
    buffer_free(&record);
    RECORD_SAVE(model, 0, tree_fields, state);
}

static void load(void *state, struct cursor *record)
{
    struct resident *resident = state;
    struct model_process *process = model_process(resident->model, (uint32_t)cursor_number(record));
    struct fields fields = {.model = resident->model, .in = record};
    if (process->id)
        readings_fields(&fields, readings_of(process));
    else
        tree_fields(&fields, resident);
}

const struct model_part resident_part = {
    .id = PART_RESIDENT,
    .create = create,
    .destroy = free,
    .open_window = open_window,
    .forget_process = forget_process,
    .save = save,
    .load = load,
};
