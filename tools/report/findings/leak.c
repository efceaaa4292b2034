// A leak check has found blocks that nothing points to.
#include <stdlib.h>

#include "tools/report/findings/heap_callers.h"
#include "tools/report/heap/results.h"
#include "tools/text/message.h"
#include "tools/text/units.h"

// A block that only other lost blocks point to is mended along with those.
static double weigh(struct inquiry *inquiry, const struct heap_site *site)
{
    if (!site->figures.unreachable_allocations)
        return 0;
    const struct leak_site *found = leaks_find(heap_leaks(inquiry->analysis), site->stack);
    return found->indirect_bytes && found->indirect_bytes == found->bytes
               ? 0
               : (double)found->bytes + 1;
}

static bool judge(struct inquiry *inquiry, const struct caller *caller, struct finding *finding)
{
    const struct heap_figures *figures = &caller->figures;
    uint64_t all = inquiry->heap->pools.items[0].figures.unreachable_bytes;
    finding->text = string_format("%s leaks %s in %s block%s that can no longer be reached.",
                                  stack_site(inquiry->analysis, finding->stack),
                                  human_bytes(figures->unreachable_bytes).text,
                                  human_count(figures->unreachable_allocations).text,
                                  plural(figures->unreachable_allocations));
    finding->evidence =
        string_format("No chain of pointers from a global, a stack, a register or a mapping leads "
                      "there. It allocated %s block%s and freed %s. With other sites, and what "
                      "lost blocks point to, %s is lost.",
                      human_count(figures->allocations).text, plural(figures->allocations),
                      human_count(figures->frees).text, human_bytes(all).text);
    finding->remedy = "Free each block before its last pointer is overwritten or goes out of "
                      "scope, on paths of error too.";
    finding->cost_bytes = figures->unreachable_bytes;
    finding->blocks = figures->unreachable_allocations;
    return true;
}

void find_leak(struct inquiry *inquiry)
{
    heap_callers_judge(inquiry, weigh, judge);
}
