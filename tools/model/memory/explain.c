// Divides a process's resident size into parts that add up to it.
#include <stdlib.h>

#include "tools/model/memory/mappings.h"
#include "tools/model/memory/readings.h"
#include "tools/model/memory/resident.h"
#include "tools/model/ordering.h"

struct evidence evidence_now(const struct model_process *process)
{
    const struct readings *readings = process->parts[PART_RESIDENT];
    struct evidence evidence = {heap_usage(process), mappings_anonymous_bytes(process), {0}};
    for (unsigned reading = 0; readings && reading < READINGS; reading++)
        evidence.readings[reading] = readings->gauges[reading].value;
    return evidence;
}

static int compare_process_id(const void *id, const void *process)
{
    uint32_t wanted = *(const uint32_t *)id,
             found = ((const struct heap_process *)process)->process;
    return COMPARE(wanted, found);
}

static void gather(struct evidence *evidence, const struct heap_summary *summary,
                   const struct model_process *process)
{
    static const struct heap_process none;
    const struct readings *readings = process->parts[PART_RESIDENT];
    const struct timeline *timeline = &summary->timeline;
    const struct heap_process *heap =
        summary->processes.count
            ? bsearch(&process->id, summary->processes.items, summary->processes.count,
                      sizeof *summary->processes.items, compare_process_id)
            : NULL;
    uint64_t live[TIMELINE_SAMPLES], padded[TIMELINE_SAMPLES], apart[TIMELINE_SAMPLES];
    uint64_t footprint[TIMELINE_SAMPLES], values[TIMELINE_SAMPLES];
    heap = heap ?: &none;
    series_sample(&heap->live, timeline, live);
    series_sample(&heap->padded, timeline, padded);
    series_sample(&heap->apart, timeline, apart);
    series_sample(&heap->footprint, timeline, footprint);
    mappings_sample(process, timeline, values);
    for (unsigned i = 0; i < timeline->count; i++)
        evidence[i] =
            (struct evidence){{live[i], padded[i], apart[i], footprint[i]}, values[i], {0}};
    for (unsigned reading = 0; reading < READINGS; reading++) {
        gauge_sample(&readings->gauges[reading], timeline, values);
        for (unsigned i = 0; i < timeline->count; i++)
            evidence[i].readings[reading] = values[i];
    }
}

static void work_out_jemalloc_figures(struct evidence *evidence)
{
    uint64_t *readings = evidence->readings;
    if (readings[ALLOCATOR_RESIDENT] || !readings[HEAP_RESIDENT])
        return;
    readings[ALLOCATED] = evidence->heap.padded;
    readings[ALLOCATOR_RESIDENT] = readings[HEAP_RESIDENT];
    readings[RETAINED] =
        excess(readings[HEAP_MAPPED], GREATER(readings[HEAP_RESIDENT], evidence->heap.padded));
}

static uint64_t take(uint64_t *unclaimed, uint64_t claim)
{
    uint64_t taken = LESSER(*unclaimed, claim);
    *unclaimed -= taken;
    return taken;
}

// `most_unmapped` is the most anonymous memory so far that the mappings could not explain.
static void share_out(struct resident_sample *sample, const struct evidence *evidence,
                      uint64_t most_unmapped)
{
    uint64_t left = evidence->readings[ANONYMOUS];
    sample->heap_bytes = take(&left, sample->live_bytes);
    sample->mapping_bytes = take(&left, evidence->mapped);
    uint64_t allocator_bytes =
        sample->has_allocator_figures ? sample->allocator_resident : evidence->heap.footprint;
    // What exceeded the allocator's needs even at its peak is stacks, globals or a parent's.
    if (!sample->has_allocator_figures)
        take(&left, excess(most_unmapped, allocator_bytes));
    sample->free_bytes = take(&left, excess(allocator_bytes, sample->live_bytes));
    sample->padding_bytes =
        take(&sample->free_bytes, excess(evidence->heap.padded, evidence->heap.live));
}

// The census may be a moment older than the total, so each part takes at most what is left.
static void follow_census(struct resident_sample *sample, const struct evidence *evidence,
                          struct heap_usage heap, bool knows_blocks)
{
    const uint64_t *found = evidence->readings;
    uint64_t left = found[ANONYMOUS];
    sample->stack_bytes = take(&left, found[IN_STACKS]);
    sample->global_bytes = take(&left, found[IN_GLOBALS]);
    sample->mapping_bytes = take(&left, found[IN_MAPPINGS]);
    sample->file_bytes += sample->global_bytes;
    uint64_t apart = take(&left, LESSER(heap.apart, excess(left, found[IN_HEAP])));
    uint64_t padded = excess(heap.padded, heap.apart), used = take(&left, padded);
    double live_share = padded ? (double)excess(heap.live, heap.apart) / (double)padded : 0;
    sample->padding_bytes = excess(used, (uint64_t)LESSER((double)used * live_share + 0.5, 0x1p63));
    sample->heap_bytes = apart + used - sample->padding_bytes;
    // What came after the census is the allocator's, if it has ever needed that much.
    uint64_t newer = excess(left + used + apart, found[IN_HEAP] + found[UNCLAIMED]);
    uint64_t held = found[IN_HEAP] + LESSER(newer, excess(heap.footprint, found[IN_HEAP] + apart));
    // jemalloc's older pages look like any others, but its own count includes their blocks.
    if (!knows_blocks)
        held = GREATER(held, sample->allocated);
    *(knows_blocks ? &sample->free_bytes : &sample->unknown_heap_bytes) =
        take(&left, excess(held, used));
}

// A child that outlives its parent may have been given the inherited blocks as its own.
static struct heap_usage with_inherited(const struct model_process *process, struct heap_usage own,
                                        uint64_t time)
{
    struct heap_usage inherited =
        ((const struct readings *)process->parts[PART_RESIDENT])->inherited;
    if (process->parent && (!process->parent->ended || time < process->parent->end_time))
        return usage_sum(own, inherited);
    return own.padded >= inherited.padded / 2 ? own : usage_sum(own, inherited);
}

static struct resident_sample explain(const struct model *model,
                                      const struct model_process *process, struct evidence evidence,
                                      uint64_t time, uint64_t most_unmapped)
{
    const struct readings *readings = process->parts[PART_RESIDENT];
    const uint64_t *found = evidence.readings;
    bool has_heap = model->info.recorded & RECORD_HEAP;
    if (process->allocator == ALLOCATOR_JEMALLOC && has_heap)
        work_out_jemalloc_figures(&evidence);
    struct resident_sample sample = {
        .time_ns = time,
        .resident_bytes = found[ANONYMOUS] + found[FILE_BACKED],
        .file_bytes = found[FILE_BACKED],
        .has_census = found[IN_STACKS] || found[IN_GLOBALS],
        .live_bytes = evidence.heap.live,
        .has_allocator_figures = found[ALLOCATOR_RESIDENT] != 0,
        .allocated = found[ALLOCATED],
        .active = found[ACTIVE],
        .allocator_resident = found[ALLOCATOR_RESIDENT],
        .retained = found[RETAINED],
    };
    if (!process->history_is_whole || !has_heap)
        sample.live_bytes = GREATER(sample.live_bytes, sample.allocated);
    if (sample.has_census)
        follow_census(&sample, &evidence, with_inherited(process, evidence.heap, time),
                      has_heap && process->origin != ORIGIN_LATE && !readings->is_late &&
                          process->allocator != ALLOCATOR_UNHOOKED);
    else
        share_out(&sample, &evidence, most_unmapped);
    sample.untouched_bytes = excess(sample.has_census ? evidence.heap.live : sample.live_bytes,
                                    sample.heap_bytes + sample.unknown_heap_bytes);
    sample.overhead_bytes = sample.padding_bytes + sample.free_bytes;
    sample.other_bytes = sample.resident_bytes - sample.heap_bytes - sample.overhead_bytes -
                         sample.mapping_bytes - sample.file_bytes;
    sample.unexplained_bytes = sample.other_bytes - sample.stack_bytes;
    return sample;
}

struct resident_sample resident_now(const struct model *model, const struct model_process *process)
{
    return process->parts[PART_RESIDENT]
               ? explain(model, process, evidence_now(process), model->now, 0)
               : (struct resident_sample){0};
}

struct resident_total resident_total(const struct model *model)
{
    const struct resident *resident = model_part(model, PART_RESIDENT);
    struct resident_total total = {0};
    size_t running = 0;
    ARRAY_FOR_EACH (process, &model->processes) {
        const struct readings *readings = (*process)->parts[PART_RESIDENT];
        if (!readings || !(*process)->selected ||
            ((*process)->ended && (*process)->end_time < resident->timeline.start))
            continue;
        if (readings->peak_bytes > total.peak_bytes) {
            total.peak_bytes = readings->peak_bytes;
            total.largest = *process;
        }
        running += !(*process)->ended;
        if (!(*process)->ended)
            total.current_bytes +=
                readings->gauges[ANONYMOUS].value + readings->gauges[FILE_BACKED].value;
    }
    if (model->filter.pid)
        return total;
    if (running > 1 && resident->tree.bytes)
        total.current_bytes = resident->tree.bytes;
    total.peak_bytes = GREATER(total.peak_bytes, GREATER(resident->tree.peak_bytes,
                                                         running > 1 ? resident->tree.bytes : 0));
    return total;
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
    struct evidence evidence[TIMELINE_SAMPLES];
    gather(evidence, summary, process);
    history->peak_bytes = readings->peak_bytes;
    history->peak_time = readings->peak_time;
    history->minor_faults =
        excess(readings->counts.minor_faults, readings->first_counts.minor_faults);
    history->user_ns = excess(readings->counts.user_ns, readings->first_counts.user_ns);
    history->system_ns = excess(readings->counts.system_ns, readings->first_counts.system_ns);
    history->arenas = readings->counts.arenas + 1;
    history->count = 0;
    for (unsigned index = 0; index < summary->timeline.count; index++) {
        uint64_t anonymous = evidence[index].readings[ANONYMOUS];
        uint64_t time = timeline_time(&summary->timeline, index);
        if (!anonymous || time > end)
            continue;
        most_unmapped = GREATER(most_unmapped, excess(anonymous, evidence[index].mapped));
        history->samples[history->count++] =
            explain(model, process, evidence[index], time, most_unmapped);
    }
    // An old checkpoint has only the size of the peak.
    struct evidence peak = readings->peak;
    peak.readings[ANONYMOUS] = excess(readings->peak_bytes, peak.readings[FILE_BACKED]);
    history->peak = explain(model, process, peak, readings->peak_time,
                            excess(peak.readings[ANONYMOUS], peak.mapped));
    return true;
}
