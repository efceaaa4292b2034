// Steady growth of resident memory that no live block accounts for.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/shared/base/memory.h"
#include "tools/report/findings/resident_findings.h"
#include "tools/report/memory/sites.h"
#include "tools/text/units.h"

enum {
    LEAST_MAPPED_BYTES = 8 << 20,
    LEAST_OVERHEAD_BYTES = 256 << 10,
    LEAST_SPAN_NS = 500000000,
};

// A collected heap or a cache grows for a while after the start, so this must last to the end.
static bool is_lasting(const struct inquiry *inquiry, const struct model_process *process,
                       const struct growth *growth, uint64_t least_bytes)
{
    const struct analysis *analysis = inquiry->analysis;
    uint64_t end = process->ended ? process->end_time : analysis->to;
    uint64_t life = end - LESSER(end, GREATER(process->start_time, analysis->from));
    return growth->is_steady && growth->shape != GROWTH_DOUBLING &&
           growth->span_ns >= GREATER(LEAST_SPAN_NS, life / 3) &&
           growth->end_time + life / 10 >= end &&
           growth->bytes_per_s * (double)growth->span_ns / 1e9 >= (double)least_bytes;
}

static bool is_told(const struct inquiry *inquiry, uint32_t stack)
{
    ARRAY_FOR_EACH (finding, &inquiry->findings.list)
        if (finding->kind == inquiry->kind && !strcmp(stack_site(inquiry->analysis, finding->stack),
                                                      stack_site(inquiry->analysis, stack)))
            return true;
    return false;
}

static void set_evidence(struct finding *finding, const struct model_process *process,
                         const struct growth *growth)
{
    finding_set_growth(finding, growth->bytes_per_s);
    finding->evidence = string_format(
        "It kept rising for %s, to %s that are resident in pid %u. At this rate an hour adds %s.",
        human_time(growth->span_ns).text, human_bytes(growth->end_bytes).text, process->pid,
        human_bytes(finding->cost_bytes).text);
}

// `offset` is that of a figure in a resident_sample.
static struct growth growth_of_part(const struct inquiry *inquiry,
                                    const struct model_process *process,
                                    const struct resident_history *history, size_t offset)
{
    struct timeline timeline = timeline_from(inquiry->heap->timeline.start);
    struct gauge part = {0};
    for (size_t i = 0; i < history->count; i++)
        gauge_set(&part, &timeline, history->samples[i].time_ns,
                  *(const uint64_t *)((const char *)&history->samples[i] + offset));
    struct growth growth = holdings_growth(inquiry->analysis->model, process, &part);
    series_free(&part.history);
    return growth;
}

static void add_growth(struct inquiry *inquiry, const struct model_process *process,
                       const struct growth *growth, const char *what, struct finding finding)
{
    if (!finding_has_room(inquiry) || !finding_passes_match(inquiry, finding.stack) ||
        is_told(inquiry, finding.stack))
        return;
    finding.text = string_format("%s grows steadily by %s in %s, and may be a leak.",
                                 stack_site(inquiry->analysis, finding.stack),
                                 human_byte_rate(growth->bytes_per_s).text, what);
    set_evidence(&finding, process, growth);
    finding_add(inquiry, &finding);
}

// The kernel takes a file's pages back when it needs them, so those are no leak.
static void judge_mappings(struct inquiry *inquiry, const struct model_process *process,
                           const struct resident_history *history)
{
    uint64_t least_bytes = GREATER(LEAST_MAPPED_BYTES, history->peak_bytes / 5);
    ARRAY_FOR_EACH (site, &holdings_of(process)->sites) {
        if (!(site->flags & MAPPING_ANONYMOUS) || site->peak_bytes < least_bytes)
            continue;
        struct growth growth = holdings_growth(inquiry->analysis->model, process, &site->bytes);
        if (is_lasting(inquiry, process, &growth, least_bytes))
            add_growth(
                inquiry, process, &growth, "its own mappings",
                (struct finding){
                    .stack = site->stack,
                    .remedy = "Give these pages back when their work is done, or bound what fills "
                              "them. In a runtime's own heap, look for the objects that pile up."});
    }
}

static void judge_overhead(struct inquiry *inquiry, const struct model_process *process,
                           const struct resident_history *history)
{
    if (history->peak.padding_bytes < GREATER(LEAST_OVERHEAD_BYTES, history->peak.heap_bytes))
        return;
    struct growth growth =
        growth_of_part(inquiry, process, history, offsetof(struct resident_sample, padding_bytes));
    const struct heap_site *site = most_padded_site(inquiry->heap, process->allocator);
    if (site && is_lasting(inquiry, process, &growth, LEAST_OVERHEAD_BYTES))
        add_growth(
            inquiry, process, &growth, "the headers of its tiny blocks",
            (struct finding){
                .stack = site->stack,
                .remedy =
                    "Free these blocks when their work is done: even an empty one takes room."});
}

// Such as in a mapping from before attaching, or in a process that is watched from outside. What
// has a site may drag unexplained bytes along, so this must dwarf all such growth.
static void judge_unexplained(struct inquiry *inquiry, const struct model_process *process,
                              const struct resident_history *history)
{
    uint64_t least_bytes = GREATER(LEAST_MAPPED_BYTES, history->peak_bytes / 5);
    if (history->peak.unexplained_bytes < least_bytes || !finding_passes_match(inquiry, 0))
        return;
    struct growth growth = growth_of_part(inquiry, process, history,
                                          offsetof(struct resident_sample, unexplained_bytes));
    if (!is_lasting(inquiry, process, &growth, least_bytes))
        return;
    struct finding finding = {
        .remedy = "No recorded call made this memory. `--counters page-faults` shows the code that "
                  "fills it, and `holdup record` sees all calls from the program's start."};
    finding_set_growth(&finding, growth.bytes_per_s);
    ARRAY_FOR_EACH (told, &inquiry->findings.list)
        if (told->kind == inquiry->kind && told->stack && told->cost_bytes > finding.cost_bytes / 4)
            return;
    finding.text =
        string_format("The resident size of %s grows steadily by %s, and may be a leak.",
                      basename(catalog_name(inquiry->analysis->catalog, process->executable)),
                      human_byte_rate(growth.bytes_per_s).text);
    set_evidence(&finding, process, &growth);
    finding_add(inquiry, &finding);
}

void find_growing_mappings(struct inquiry *inquiry)
{
    resident_judge_each(inquiry, judge_mappings);
}

void find_growing_overhead(struct inquiry *inquiry)
{
    resident_judge_each(inquiry, judge_overhead);
}

void find_unexplained_growth(struct inquiry *inquiry)
{
    resident_judge_each(inquiry, judge_unexplained);
}
