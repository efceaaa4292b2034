#include "runtime/shared/base/memory.h"
#include "tools/model/memory/resident.h"
#include "tools/report/findings/resident_findings.h"

enum { LEAST_WASTED_BYTES = 8 << 20, MOST_WASTE_PER_LIVE_BYTE = 500, LEAST_SPAN_NS = 100000000 };

// With next to nothing live, the allocator has only not yet given the memory back, unless
// something is known to keep it from that.
static bool is_fragmented(const struct resident_sample *sample, bool is_stuck)
{
    return sample->free_bytes >= LEAST_WASTED_BYTES &&
           sample->free_bytes >= sample->resident_bytes / 2 &&
           (is_stuck || sample->free_bytes / MOST_WASTE_PER_LIVE_BYTE <= sample->live_bytes);
}

// The last stretch of fragmented samples, if the heap did not grow back into the holes after it.
// Returns its length, and its middle sample, which is clear of the shutdown.
static uint64_t fragmented_span(const struct resident_history *history, bool is_stuck,
                                const struct resident_sample **typical)
{
    size_t end = history->count;
    uint64_t later_live = 0;
    for (; end > 0 && !is_fragmented(&history->samples[end - 1], is_stuck); end--)
        later_live = GREATER(later_live, history->samples[end - 1].live_bytes);
    size_t start = end;
    while (start > 0 && is_fragmented(&history->samples[start - 1], is_stuck))
        start--;
    if (start == end)
        return 0;
    *typical = &history->samples[start + (end - start) / 2];
    if (later_live > (*typical)->live_bytes + (*typical)->free_bytes / 4)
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

static const char *remedy_for(enum allocator_kind allocator, bool has_many_arenas)
{
    if (allocator == ALLOCATOR_JEMALLOC)
        return "Keep long-lived blocks apart from short-lived ones, in an arena or a pool, and "
               "shorten dirty_decay_ms.";
    if (has_many_arenas)
        return "Set MALLOC_ARENA_MAX=2 in its environment, so that threads reuse each other's free "
               "space, or call malloc_trim after a peak.";
    if (allocator == ALLOCATOR_TCMALLOC || allocator == ALLOCATOR_MIMALLOC)
        return "Keep long-lived blocks apart from short-lived ones, in a heap or a pool of their "
               "own.";
    return "Keep long-lived blocks apart from short-lived ones, call malloc_trim after a peak, or "
           "try --allocator jemalloc.";
}

static void judge(struct inquiry *inquiry, const struct model_process *process,
                  const struct resident_history *history)
{
    const struct holdings *holdings = holdings_of(process);
    const struct pin *pin =
        holdings->pins.count && holdings->pins.items[0].pinned_bytes >= LEAST_WASTED_BYTES / 2
            ? holdings->pins.items
            : NULL;
    const struct resident_sample *sample = NULL;
    bool has_many_arenas = history->arenas > 2;
    uint64_t span_ns = fragmented_span(history, pin || has_many_arenas, &sample);
    if (!sample || span_ns < GREATER(LEAST_SPAN_NS, inquiry->duration_ns / 10))
        return;
    char *arenas = string_format(" in %s arenas", human_count(history->arenas).text);
    char *pins = pin ? string_format(" Free space is pinned by %s live block%s from %s.",
                                     human_count(pin->blocks).text, plural(pin->blocks),
                                     stack_site(inquiry->analysis, pin->stack))
                     : NULL;
    struct finding finding = {
        .text = string_format("The heap of pid %u is fragmented: the allocator keeps about %s "
                              "resident%s beside %s of live blocks.",
                              process->pid, human_bytes(sample->free_bytes).text,
                              has_many_arenas ? arenas : "",
                              human_bytes(GREATER(sample->live_bytes, sample->heap_bytes)).text),
        .evidence = string_format(
            "That is %s of a resident size of %s, and it lasted for %s.%s",
            human_percent((double)sample->free_bytes / (double)sample->resident_bytes).text,
            human_bytes(sample->resident_bytes).text, human_time(span_ns).text, pins ?: ""),
        .remedy = remedy_for(process->allocator, has_many_arenas),
        .stack = pin ? pin->stack : pinning_stack(inquiry->heap),
        .cost_bytes = sample->free_bytes,
    };
    finding_add(inquiry, &finding);
    free(arenas);
    free(pins);
}

void find_fragmentation(struct inquiry *inquiry)
{
    if (!inquiry->analysis->options.match)
        resident_judge_each(inquiry, judge);
}
