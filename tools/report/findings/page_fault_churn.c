// The allocator gives pages back to the kernel that the program at once faults in again.
#include "runtime/shared/base/memory.h"
#include "tools/model/memory/mappings.h"
#include "tools/report/findings/resident_findings.h"
#include "tools/report/memory/sites.h"
#include "tools/text/units.h"

enum {
    LEAST_PAGE_BYTES = 4096,
    LEAST_FAULTS = 20000,
    LEAST_FAULTS_PER_PAGE = 10,          // Of the most that were resident.
    MOST_PROCESSOR_NS_PER_FAULT = 20000, // At which faults take a tenth of the time or so.
};

// A small temporary comes from a cache of the allocator, and never reaches the kernel.
static uint64_t returnable_bytes(const struct heap_site *site)
{
    const struct heap_figures *figures = &site->figures;
    uint64_t size = site_mean_size(site), frees = figures->frees;
    if (size < LEAST_PAGE_BYTES)
        frees -= LESSER(frees, figures->temporary_allocations);
    return site->pool == 0 ? frees * size : 0;
}

static uint64_t own_mapped_bytes(const struct model *model)
{
    const struct mappings *mappings = model_part(model, PART_MAPPINGS);
    uint64_t bytes = 0;
    ARRAY_FOR_EACH (site, &mappings->sites)
        bytes += site->flags & MAPPING_INACCESSIBLE
                     ? 0
                     : site->mapped_bytes - LESSER(site->mapped_bytes, site->peak_bytes);
    return bytes;
}

static void judge(struct inquiry *inquiry, const struct model_process *process,
                  const struct resident_history *history)
{
    uint64_t faults = history->minor_faults, faulted = faults * LEAST_PAGE_BYTES;
    uint64_t processor_ns = history->user_ns + history->system_ns, returned = 0;
    if (faults < LEAST_FAULTS || faulted / LEAST_FAULTS_PER_PAGE < history->peak_bytes ||
        processor_ns / faults > MOST_PROCESSOR_NS_PER_FAULT ||
        processor_ns < inquiry->duration_ns / 50)
        return;
    const struct heap_site *heaviest = NULL;
    ARRAY_FOR_EACH (site, &inquiry->heap->sites) {
        returned += returnable_bytes(site);
        if (!heaviest || returnable_bytes(site) > returnable_bytes(heaviest))
            heaviest = site;
    }
    // Forks and the program's own mappings cause faults too.
    if (!heaviest || returned < faulted / 2 ||
        own_mapped_bytes(inquiry->analysis->model) > faulted / 2 ||
        !finding_passes_match(inquiry, heaviest->stack))
        return;
    finding_add(
        inquiry,
        &(struct finding){
            .text = string_format("%s frees blocks whose pages the allocator gives back and then "
                                  "faults in again: %s page faults in pid %u.",
                                  stack_site(inquiry->analysis, heaviest->stack),
                                  human_count(faults).text, process->pid),
            .evidence = string_format(
                "That is %s of pages for a resident size of at most %s. The process spent %s of "
                "its %s on a CPU in the kernel. These blocks have %s on average.",
                human_bytes(faulted).text, human_bytes(history->peak_bytes).text,
                human_time(history->system_ns).text, human_time(processor_ns).text,
                human_bytes(site_mean_size(heaviest)).text),
            .remedy = process->allocator == ALLOCATOR_GLIBC && site_mean_size(heaviest) < 32 << 20
                          ? "Reuse the buffers, or make glibc keep the pages: set "
                            "MALLOC_TRIM_THRESHOLD_=268435456 and MALLOC_MMAP_THRESHOLD_=33554432 "
                            "in its environment."
                          : "Reuse the buffers instead of freeing them.",
            .stack = heaviest->stack,
            .cost_ns = history->system_ns,
        });
}

void find_page_fault_churn(struct inquiry *inquiry)
{
    resident_judge_each(inquiry, judge);
}
