#include "runtime/shared/base/memory.h"
#include "tools/model/memory/resident.h"
#include "tools/report/findings/inquiry.h"

enum { LEAST_WASTED_BYTES = 8 << 20, MOST_WASTE_PER_LIVE_BYTE = 500, LEAST_SPAN_NS = 100000000 };

// With next to nothing live, the allocator has only not yet given the memory back.
static bool is_fragmented(const struct resident_sample *sample)
{
    return sample->overhead_bytes >= LEAST_WASTED_BYTES &&
           sample->overhead_bytes >= sample->resident_bytes / 2 &&
           sample->overhead_bytes / MOST_WASTE_PER_LIVE_BYTE <= sample->live_bytes;
}

// The last stretch of fragmented samples, if the heap did not grow back into the holes after it.
// Returns its length, and its middle sample, which is clear of the shutdown.
static uint64_t fragmented_span(const struct resident_history *history,
                                const struct resident_sample **typical)
{
    size_t end = history->count;
    uint64_t later_live = 0;
    for (; end > 0 && !is_fragmented(&history->samples[end - 1]); end--)
        later_live = GREATER(later_live, history->samples[end - 1].live_bytes);
    size_t start = end;
    while (start > 0 && is_fragmented(&history->samples[start - 1]))
        start--;
    if (start == end)
        return 0;
    *typical = &history->samples[start + (end - start) / 2];
    if (later_live > (*typical)->live_bytes + (*typical)->overhead_bytes / 4)
        return 0;
    return history->samples[end - 1].time_ns - history->samples[start].time_ns;
}

// The site whose survivors are most likely to pin the holes: it has freed most since the peak.
static uint32_t pinning_stack(const struct heap_summary *summary)
{
    uint64_t most_freed = 0;
    uint32_t stack = 0;
    for (size_t index = 0; index < summary->sites.count; index++) {
        const struct heap_site *site = &summary->sites.items[index];
        uint64_t peak = site->figures.peak_bytes;
        uint64_t freed = peak - LESSER(peak, site->figures.leaked_bytes);
        if (site->pool == 0 && freed > most_freed) {
            most_freed = freed;
            stack = site->stack;
        }
    }
    return stack;
}

static void add_fragmentation(struct inquiry *inquiry, const struct model_process *process,
                              const struct resident_sample *sample, uint64_t span_ns)
{
    double share = (double)sample->overhead_bytes / (double)sample->resident_bytes;
    struct finding finding = {
        .text = string_format("The heap of pid %u is fragmented: the allocator keeps about %s "
                              "resident beside %s of live blocks.",
                              process->pid, human_bytes(sample->overhead_bytes).text,
                              human_bytes(sample->live_bytes).text),
        .evidence = string_format(
            "That is %s of a resident size of %s, and it lasted for %s.", human_percent(share).text,
            human_bytes(sample->resident_bytes).text, human_time(span_ns).text),
        .remedy =
            process->allocator == ALLOCATOR_JEMALLOC
                ? "Keep long-lived blocks apart from short-lived ones, in an arena or a pool, "
                  "and shorten dirty_decay_ms."
                : "Keep long-lived blocks apart from short-lived ones, call malloc_trim after "
                  "a peak, or try --allocator jemalloc.",
        .stack = pinning_stack(inquiry->heap),
        .cost_bytes = sample->overhead_bytes,
    };
    finding_add(inquiry, &finding);
}

void find_fragmentation(struct inquiry *inquiry)
{
    struct model *model = inquiry->analysis->model;
    struct resident_history *history = memory_zeroed(1, sizeof *history);
    ARRAY_FOR_EACH (process, &model->processes) {
        const struct resident_sample *sample = NULL;
        if (inquiry->analysis->options.match ||
            !resident_explain(model, inquiry->heap, *process, history))
            continue;
        uint64_t span_ns = fragmented_span(history, &sample);
        if (sample && span_ns >= GREATER(LEAST_SPAN_NS, inquiry->duration_ns / 10) &&
            finding_has_room(inquiry))
            add_fragmentation(inquiry, *process, sample, span_ns);
    }
    free(history);
}
