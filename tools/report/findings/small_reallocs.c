#include "tools/report/findings/heap_callers.h"

enum { LEAST_SMALL_GROWTHS = 500, LEAST_KEPT_BYTES = 256 << 10, COPIED_BYTES_PER_NS = 50 };

static double weigh(struct inquiry *inquiry, const struct heap_site *site)
{
    (void)inquiry;
    return site->figures.small_growths < LEAST_TO_GROUP ? 0 : (double)site->figures.small_growths;
}

static bool judge(struct inquiry *inquiry, const struct caller *caller, struct finding *finding)
{
    const struct heap_figures *figures = &caller->figures;
    if (figures->small_growths < LEAST_SMALL_GROWTHS ||
        figures->small_growths < figures->reallocations / 2 ||
        figures->small_growth_bytes < LEAST_KEPT_BYTES)
        return false;
    // Python's lists and strings grow like this by design.
    if (stack_is_hosted(inquiry->analysis, finding->stack))
        return false;
    finding->text = string_format("%s grows a buffer by %s small reallocs, to as much as %s.",
                                  stack_site(inquiry->analysis, finding->stack),
                                  human_count(figures->small_growths).text,
                                  human_bytes(caller->largest_size).text);
    finding->evidence = string_format(
        "Each added an eighth or less. Where the block has to move, they copy up to %s in all.",
        human_bytes(figures->small_growth_bytes).text);
    finding->remedy = "Grow the capacity by a factor such as 2, or reserve the final size at once.";
    finding->cost_ns = figures->small_growths * MALLOC_AND_FREE_NS +
                       figures->small_growth_bytes / COPIED_BYTES_PER_NS;
    return true;
}

void find_small_reallocs(struct inquiry *inquiry)
{
    heap_callers_judge(inquiry, weigh, judge);
}
