#include <math.h>

#include "tools/report/findings/heap_callers.h"

enum {
    LEAST_TEMPORARIES = 20000,
    LEAST_RATE_OF_CHURN = 100000,     // Temporaries a second.
    LEAST_RATE_OF_MAIN_CHURN = 10000, // Where they are most of all allocations.
    LEAST_LARGE_TEMPORARIES = 1000,
    LARGE_TEMPORARY_BYTES = 64 << 10,
    LEAST_BYTE_RATE_OF_CHURN = 100 << 20,
};

static double weigh(struct inquiry *inquiry, const struct heap_site *site)
{
    const struct heap_figures *figures = &site->figures;
    (void)inquiry;
    // A pool is the remedy for churn, and a buffer that is resized has a finding of its own.
    if (site->pool != 0 || figures->temporary_allocations < LEAST_TO_GROUP ||
        figures->reallocations > figures->allocations / 2)
        return 0;
    return (double)figures->temporary_allocations;
}

static bool judge(struct inquiry *inquiry, const struct caller *caller, struct finding *finding)
{
    const struct heap_figures *figures = &caller->figures;
    double rate = caller->weight / ((double)inquiry->duration_ns / 1e9);
    double share = caller->weight / (double)inquiry->heap->pools.items[0].figures.allocations;
    // In light mode, the low end of the estimate has to pass.
    double surely =
        1 - (double)figures->allocations_error / (double)GREATER(figures->allocations, 1);
    double least_rate = share >= 0.5 ? LEAST_RATE_OF_MAIN_CHURN : LEAST_RATE_OF_CHURN;
    uint64_t mean_size = figures->allocated_bytes / GREATER(figures->allocations, 1);
    bool are_many = caller->weight * surely >= LEAST_TEMPORARIES && rate * surely >= least_rate;
    // In other languages every value is a block, and nothing can be put on the stack.
    are_many = are_many && !stack_is_hosted(inquiry->analysis, finding->stack);
    // The allocator may give a large block back to the kernel, and fault its pages in anew.
    bool are_large = caller->weight * surely >= LEAST_LARGE_TEMPORARIES &&
                     mean_size >= LARGE_TEMPORARY_BYTES &&
                     rate * surely * (double)mean_size >= LEAST_BYTE_RATE_OF_CHURN;
    if (!(are_many || are_large) || share * surely < 0.1 ||
        figures->temporary_allocations < figures->allocations / 2)
        return false;
    finding->text =
        string_format("%s churns the heap with %s temporary blocks, %s of all allocations.",
                      stack_site(inquiry->analysis, finding->stack),
                      human_count(figures->temporary_allocations).text, human_percent(share).text);
    finding->evidence = string_format(
        "%s a second, of %s on average, each freed before its thread's next allocation.",
        human_count((uint64_t)fmin(rate, 0x1p63)).text, human_bytes(mean_size).text);
    finding->remedy = "Reuse one buffer across calls, or put it on the stack if it is small.";
    finding->cost_ns = figures->temporary_allocations * MALLOC_AND_FREE_NS;
    return true;
}

void find_churn(struct inquiry *inquiry)
{
    heap_callers_judge(inquiry, weigh, judge);
}
