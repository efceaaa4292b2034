// Headers and padding outweigh the blocks.
#include "runtime/shared/base/memory.h"
#include "tools/model/heap/heap.h"
#include "tools/report/findings/resident_findings.h"
#include "tools/report/memory/sites.h"
#include "tools/text/units.h"

enum { LEAST_OVERHEAD_BYTES = 8 << 20 };

static void judge(struct inquiry *inquiry, const struct model_process *process,
                  const struct resident_history *history)
{
    const struct resident_sample *peak = &history->peak;
    if (peak->padding_bytes < GREATER(LEAST_OVERHEAD_BYTES, peak->resident_bytes / 3) ||
        peak->padding_bytes < peak->heap_bytes)
        return;
    const struct heap_site *site = most_padded_site(inquiry->heap, process->allocator);
    if (!site || !finding_passes_match(inquiry, site->stack))
        return;
    uint64_t size = site_mean_size(site);
    finding_add(
        inquiry,
        &(struct finding){
            .text = string_format("%s makes blocks so small that pid %u spends %s on headers and "
                                  "padding, for %s of live blocks.",
                                  stack_site(inquiry->analysis, site->stack), process->pid,
                                  human_bytes(peak->padding_bytes).text,
                                  human_bytes(peak->heap_bytes).text),
            .evidence = string_format(
                "It keeps about %s blocks of %s, which take %s each. The overhead is %s of a "
                "resident size of %s.",
                human_count(site_most_blocks(site)).text, human_bytes(size).text,
                human_bytes(heap_padded_size(process->allocator, size)).text,
                human_percent((double)peak->padding_bytes / (double)peak->resident_bytes).text,
                human_bytes(peak->resident_bytes).text),
            .remedy = process->allocator == ALLOCATOR_GLIBC
                          ? "Keep these items in arrays or a pool, or preload jemalloc, whose "
                            "small blocks have no header; --allocator jemalloc tries that."
                          : "Keep these items in arrays or a pool.",
            .stack = site->stack,
            .cost_bytes = peak->padding_bytes,
        });
}

void find_allocator_overhead(struct inquiry *inquiry)
{
    resident_judge_each(inquiry, judge);
}
