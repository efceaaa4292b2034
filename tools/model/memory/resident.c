#include "tools/model/memory/resident.h"

#include <stdlib.h>

#include "runtime/shared/base/memory.h"
#include "tools/model/heap/heap.h"
#include "tools/model/memory/mappings.h"
#include "tools/model/ordering.h"
#include "tools/model/record_fields.h"

// Saved in this order.
enum reading {
    ANONYMOUS,
    FILE_BACKED,
    ALLOCATED,
    ACTIVE,
    ALLOCATOR_RESIDENT,
    RETAINED,
    HEAP_MAPPED,
    HEAP_RESIDENT,
    READINGS
};

struct readings {
    struct gauge gauges[READINGS];
    uint64_t peak_bytes, peak_time;
};

struct resident {
    struct model *model;
    struct timeline timeline;
};

static uint64_t excess(uint64_t amount, uint64_t over)
{
    return amount > over ? amount - over : 0;
}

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

uint64_t resident_latest_bytes(const struct model_process *process)
{
    const struct readings *readings = process->parts[PART_RESIDENT];
    return readings ? readings->gauges[ANONYMOUS].value + readings->gauges[FILE_BACKED].value : 0;
}

static void note_peak(struct readings *readings, uint64_t now)
{
    uint64_t bytes = readings->gauges[ANONYMOUS].value + readings->gauges[FILE_BACKED].value;
    if (bytes > readings->peak_bytes) {
        readings->peak_bytes = bytes;
        readings->peak_time = now;
    }
}

static void on_resident(void *state, struct model_thread *thread, const struct event *event)
{
    struct resident *resident = state;
    struct readings *readings = readings_of(thread->process);
    uint64_t backed = event->resident.file + event->resident.shared;
    uint64_t recorder = event->resident.recorder;
    set(resident, readings, FILE_BACKED, excess(backed, recorder));
    set(resident, readings, ANONYMOUS, excess(event->resident.anonymous, excess(recorder, backed)));
    note_peak(readings, resident->model->now);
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
    ARRAY_FOR_EACH (process, &resident->model->processes) {
        struct readings *readings = (*process)->parts[PART_RESIDENT];
        if (!readings)
            continue;
        for (unsigned reading = 0; reading < READINGS; reading++)
            gauge_restart(&readings->gauges[reading], now);
        readings->peak_bytes = 0;
        note_peak(readings, now);
    }
}

static void readings_fields(struct fields *fields, struct readings *readings)
{
    FIELDS_NUMBER(fields, readings->peak_bytes);
    FIELDS_TIME(fields, readings->peak_time);
    for (unsigned reading = 0; reading < READINGS && fields_go_on(fields); reading++)
        fields_gauge(fields, &readings->gauges[reading]);
}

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
}

static void load(void *state, struct cursor *record)
{
    struct resident *resident = state;
    struct model_process *process = model_process(resident->model, (uint32_t)cursor_number(record));
    readings_fields(&(struct fields){.model = resident->model, .in = record}, readings_of(process));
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

// Everything that is known of one process, at each sample time.
struct evidence {
    uint64_t readings[READINGS][TIMELINE_SAMPLES];
    uint64_t live[TIMELINE_SAMPLES], padded[TIMELINE_SAMPLES], footprint[TIMELINE_SAMPLES];
    uint64_t mapped[TIMELINE_SAMPLES];
};

static int compare_process_id(const void *id, const void *process)
{
    uint32_t wanted = *(const uint32_t *)id,
             found = ((const struct heap_process *)process)->process;
    return COMPARE(wanted, found);
}

static void gather(struct evidence *evidence, const struct heap_summary *summary,
                   const struct model_process *process)
{
    const struct readings *readings = process->parts[PART_RESIDENT];
    const struct heap_process *heap =
        summary->processes.count
            ? bsearch(&process->id, summary->processes.items, summary->processes.count,
                      sizeof *summary->processes.items, compare_process_id)
            : NULL;
    for (unsigned reading = 0; reading < READINGS; reading++)
        gauge_sample(&readings->gauges[reading], &summary->timeline, evidence->readings[reading]);
    series_sample(heap ? &heap->live : &(struct series){0}, &summary->timeline, evidence->live);
    series_sample(heap ? &heap->footprint : &(struct series){0}, &summary->timeline,
                  evidence->footprint);
    series_sample(heap ? &heap->padded : &(struct series){0}, &summary->timeline, evidence->padded);
    mappings_sample(process, &summary->timeline, evidence->mapped);
}

static void work_out_jemalloc_figures(struct evidence *evidence, unsigned index)
{
    uint64_t(*readings)[TIMELINE_SAMPLES] = evidence->readings;
    if (readings[ALLOCATOR_RESIDENT][index] || !readings[HEAP_RESIDENT][index])
        return;
    readings[ALLOCATED][index] = evidence->padded[index];
    readings[ALLOCATOR_RESIDENT][index] = readings[HEAP_RESIDENT][index];
    readings[RETAINED][index] =
        excess(readings[HEAP_MAPPED][index],
               GREATER(readings[HEAP_RESIDENT][index], evidence->padded[index]));
}

static uint64_t take(uint64_t *unclaimed, uint64_t claim)
{
    uint64_t taken = LESSER(*unclaimed, claim);
    *unclaimed -= taken;
    return taken;
}

// `most_unmapped` is the most anonymous memory so far that the mappings could not explain.
static struct resident_sample explain(const struct evidence *evidence, unsigned index,
                                      uint64_t most_unmapped, bool knows_every_block)
{
    uint64_t unclaimed = evidence->readings[ANONYMOUS][index];
    struct resident_sample sample = {
        .resident_bytes = unclaimed + evidence->readings[FILE_BACKED][index],
        .file_bytes = evidence->readings[FILE_BACKED][index],
        .live_bytes = evidence->live[index],
        .has_allocator_figures = evidence->readings[ALLOCATOR_RESIDENT][index] != 0,
        .allocated = evidence->readings[ALLOCATED][index],
        .active = evidence->readings[ACTIVE][index],
        .allocator_resident = evidence->readings[ALLOCATOR_RESIDENT][index],
        .retained = evidence->readings[RETAINED][index],
    };
    if (!knows_every_block)
        sample.live_bytes = GREATER(sample.live_bytes, sample.allocated);
    sample.heap_bytes = take(&unclaimed, sample.live_bytes);
    sample.untouched_bytes = sample.live_bytes - sample.heap_bytes;
    sample.mapping_bytes = take(&unclaimed, evidence->mapped[index]);
    uint64_t allocator_bytes =
        sample.has_allocator_figures ? sample.allocator_resident : evidence->footprint[index];
    // What exceeded the allocator's needs even at its peak is stacks, globals or a parent's.
    if (!sample.has_allocator_figures)
        sample.other_bytes = take(&unclaimed, excess(most_unmapped, allocator_bytes));
    sample.overhead_bytes = take(&unclaimed, excess(allocator_bytes, sample.live_bytes));
    sample.other_bytes += unclaimed;
    return sample;
}

double resident_rise(const struct model *model, uint64_t from, uint64_t to)
{
    const struct timeline *timeline =
        &((const struct resident *)model_part(model, PART_RESIDENT))->timeline;
    struct timeline whole = *timeline;
    timeline_advance(&whole, model->now);
    double rise = 0;
    ARRAY_FOR_EACH (process, &model->processes) {
        const struct readings *readings = (*process)->parts[PART_RESIDENT];
        uint64_t bytes[TIMELINE_SAMPLES];
        if (!readings || !(*process)->selected)
            continue;
        gauge_sample(&readings->gauges[ANONYMOUS], &whole, bytes);
        rise +=
            (double)bytes[timeline_index(&whole, to)] - (double)bytes[timeline_index(&whole, from)];
    }
    return rise;
}

bool resident_explain(const struct model *model, const struct heap_summary *summary,
                      const struct model_process *process, struct resident_history *history)
{
    const struct readings *readings = process->parts[PART_RESIDENT];
    uint64_t end = process->ended ? process->end_time : UINT64_MAX, most_unmapped = 0;
    if (!readings || !readings->peak_bytes || !process->selected || model->filter.thread ||
        model->filter.zone || end < summary->timeline.start)
        return false;
    struct evidence evidence;
    gather(&evidence, summary, process);
    history->peak_bytes = readings->peak_bytes;
    history->peak_time = readings->peak_time;
    history->count = 0;
    bool knows_every_block = process->history_is_whole && model->info.recorded & RECORD_HEAP;
    for (unsigned index = 0; index < summary->timeline.count; index++) {
        uint64_t anonymous = evidence.readings[ANONYMOUS][index];
        uint64_t time = timeline_time(&summary->timeline, index);
        if (!anonymous || time > end)
            continue;
        if (process->allocator == ALLOCATOR_JEMALLOC && model->info.recorded & RECORD_HEAP)
            work_out_jemalloc_figures(&evidence, index);
        most_unmapped = GREATER(most_unmapped, excess(anonymous, evidence.mapped[index]));
        history->samples[history->count] =
            explain(&evidence, index, most_unmapped, knows_every_block);
        history->samples[history->count++].time_ns = time;
    }
    return true;
}
