#include <math.h>
#include <string.h>

#include "tools/model/memory/resident.h"
#include "tools/report/findings/heap_callers.h"
#include "tools/report/findings/resident_findings.h"
#include "tools/report/heap/hosted.h"
#include "tools/report/heap/keepers.h"

enum {
    LEAST_GROWN_BYTES = 32 << 10,
    LEAST_GROWN_BLOCKS = 500,
    LEAST_BLOCKS_NEVER_FREED = 150, // At one site.
    LEAST_GROWN_ALLOCATIONS = 20,
    LEAST_SUDDEN_BYTES = 1 << 20,
    LEAST_SPAN_IF_FREED_NS = 500000000,
    LEAST_SPAN_NS = 100000000,
};

// Whether resident size rose while the last room but one was filled, and has stood still lately.
static bool has_stopped_filling(struct inquiry *inquiry, const struct growth *growth)
{
    const struct model *model = inquiry->analysis->model;
    uint64_t eighth = growth->span_ns / 8, end = growth->end_time - eighth / 4;
    double expected = growth->bytes_per_s * (double)eighth / 1e9;
    double early = resident_rise(model, end - 7 * eighth, end - 5 * eighth) / 2;
    return early >= expected / 2 && resident_rise(model, end - eighth, end) < expected / 8;
}

// Python's start-up, which allocates steadily for as long as there are modules to load.
#define LONGEST_IMPORT_NS UINT64_C(30000000000)

static bool is_importing(struct inquiry *inquiry, uint32_t stack)
{
    const struct symbol_stack *resolved = stack_resolve(inquiry->analysis, stack);
    ARRAY_FOR_EACH (frame, &resolved->frames)
        if ((*frame)->hosted && strcmp((*frame)->label, "_find_and_load") == 0)
            return true;
    return false;
}

// Python keeps up to so many dead tuples of each short length, and some code only ever adds to
// them.
static bool fits_free_list(struct inquiry *inquiry, const struct heap_site *site)
{
    enum { MOST_KEPT = 2000, LARGEST_KEPT_BYTES = 216 };
    return site->largest_size <= LARGEST_KEPT_BYTES &&
           site->growth.end_bytes <=
               MOST_KEPT * site->largest_size + site->figures.leaked_bytes_error &&
           stack_is_hosted(inquiry->analysis, site->stack);
}

// What the program builds in one phase of its run is its working data. So growth has to last for
// much of the run, or else up to its end.
static double weigh(struct inquiry *inquiry, const struct heap_site *site)
{
    const struct growth *growth = &site->growth;
    if (!growth->is_steady || growth->span_ns < LEAST_SPAN_NS)
        return 0;
    if ((growth->span_ns < LONGEST_IMPORT_NS && is_importing(inquiry, site->stack)) ||
        fits_free_list(inquiry, site))
        return 0;
    uint64_t duration = inquiry->duration_ns;
    double grown =
        fmin(growth->bytes_per_s * (double)growth->span_ns / 1e9, (double)growth->end_bytes);
    bool reaches_end = inquiry->analysis->model->now - growth->end_time <= duration / 10;
    bool is_large = grown >= LEAST_SUDDEN_BYTES &&
                    grown >= (double)inquiry->heap->pools.items[site->pool].figures.peak_bytes / 10;
    bool counts = growth->span_ns >= duration / 3 || growth->shape == GROWTH_IN_WORKERS ||
                  (reaches_end && is_large);
    if ((double)GREATER(site->figures.leaked_bytes, site->outlived_bytes) < grown / 2)
        counts =
            reaches_end && growth->span_ns >= GREATER(LEAST_SPAN_IF_FREED_NS, duration / 3 * 2);
    if (growth->shape == GROWTH_DOUBLING)
        counts = counts && reaches_end && is_large && !has_stopped_filling(inquiry, growth);
    return counts ? growth->bytes_per_s : 0;
}

static char *describe_growth(const struct caller *caller)
{
    const struct heap_figures *figures = &caller->figures;
    const struct growth *growth = &caller->heaviest->growth;
    struct human span = human_time(caller->growth_span_ns),
                 grown = human_bytes(caller->grown_bytes);
    if (growth->shape == GROWTH_IN_WORKERS)
        return string_format("It rose for the whole life of %s processes, to %s in %s on average.",
                             human_count(growth->workers).text, grown.text, span.text);
    if (growth->shape == GROWTH_DOUBLING)
        return string_format("It grew by ever larger steps for %s, to %s.", span.text, grown.text);
    if (figures->leaked_bytes < caller->grown_bytes / 2)
        return string_format("It kept rising for %s, to %s, which only the shutdown freed.",
                             span.text, grown.text);
    return string_format(
        "It kept rising for %s%s, and ends with %s in %s block%s, the oldest %s old.",
        growth->shape == GROWTH_LATE ? "the last " : "", span.text,
        human_bytes(figures->leaked_bytes).text, human_count(figures->leaked_allocations).text,
        plural(figures->leaked_allocations), human_time(caller->oldest_age_ns).text);
}

// In other languages, what a function keeps includes the keys and values that its callers made.
static bool feeds_larger_growth(struct inquiry *inquiry, const struct finding *finding)
{
    const struct symbol_frame *caller = symbols_caller(inquiry->analysis->symbols, finding->stack);
    if (!caller || !caller->hosted)
        return false;
    ARRAY_FOR_EACH (told, &inquiry->findings.list) {
        if (told->cost_bytes < 4 * finding->cost_bytes)
            continue;
        const struct symbol_stack *stack = stack_resolve(inquiry->analysis, told->stack);
        ARRAY_FOR_EACH (frame, &stack->frames)
            if ((*frame)->label == caller->label && (*frame)->file == caller->file)
                return true;
    }
    return false;
}

static bool judge(struct inquiry *inquiry, const struct caller *caller, struct finding *finding)
{
    const struct heap_figures *figures = &caller->figures;
    uint64_t bytes = GREATER(figures->leaked_bytes, caller->grown_bytes);
    bool is_doubling = caller->heaviest->growth.shape == GROWTH_DOUBLING;
    // Less than this is as likely to be a short list that has not reached its cap.
    bool has_weight = bytes >= LEAST_GROWN_BYTES ||
                      figures->leaked_allocations >= LEAST_GROWN_BLOCKS ||
                      (!figures->frees &&
                       caller->heaviest->figures.leaked_allocations >= LEAST_BLOCKS_NEVER_FREED);
    if (!has_weight || bytes <= figures->leaked_bytes_error ||
        (figures->allocations < LEAST_GROWN_ALLOCATIONS && !is_doubling))
        return false;
    finding->cost_bytes =
        (uint64_t)fmin(caller->weight * (double)inquiry->duration_ns / 1e9, 0x1p63);
    if (feeds_larger_growth(inquiry, finding))
        return false;
    char *course = describe_growth(caller);
    finding->text = string_format("%s grows steadily by %s, and may be a leak.",
                                  stack_site(inquiry->analysis, finding->stack),
                                  human_byte_rate(caller->weight).text);
    finding_set_growth(finding, caller->weight);
    finding->blocks = figures->leaked_allocations;
    finding->evidence = string_format("%s At this rate an hour adds %s.", course,
                                      human_bytes(finding->cost_bytes).text);
    if (caller->heaviest->forerunner)
        string_append(&finding->evidence,
                      " The growth began in %s, which the runtime has likely inlined since.",
                      stack_site(inquiry->analysis, caller->heaviest->forerunner));
    char *keepers =
        caller->heaviest->pool ? NULL : keepers_sentence(inquiry->analysis, finding->stack);
    if (keepers && figures->unreachable_bytes < bytes / 2)
        string_append(&finding->evidence, " The blocks are kept by %s.", keepers);
    free(keepers);
    finding->remedy = "Free these blocks when their work is done, or bound what holds them.";
    free(course);
    return true;
}

void find_steady_growth(struct inquiry *inquiry)
{
    find_growing_mappings(inquiry);
    const struct heap_summary *heap = inquiry->heap;
    struct heap_summary joined = heap_growing_sites(inquiry->analysis, heap);
    inquiry->heap = &joined;
    heap_callers_judge(inquiry, weigh, judge);
    inquiry->heap = heap;
    ARRAY_FREE(&joined.sites);
    find_growing_overhead(inquiry);
    find_unexplained_growth(inquiry);
}
