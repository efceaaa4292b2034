// The heap's findings. Sites with the same caller that matters are judged together, since that is
// the one place to change.
#include <math.h>

#include "runtime/shared/base/map.h"
#include "runtime/shared/base/memory.h"
#include "tools/model/memory/resident.h"
#include "tools/report/heap/heap_report.h"
#include "tools/report/stack.h"
#include "tools/text/message.h"
#include "tools/text/units.h"

enum {
    MOST_OF_A_KIND = 3,
    LEAST_TO_GROUP = 100, // Naming a stack takes time, so sites with fewer calls are passed over.
    LEAST_TEMPORARIES = 20000,
    LEAST_RATE_OF_CHURN = 100000,     // Temporaries a second.
    LEAST_RATE_OF_MAIN_CHURN = 10000, // Where they are most of all allocations.
    LEAST_LARGE_TEMPORARIES = 1000,
    LARGE_TEMPORARY_BYTES = 64 << 10,
    LEAST_BYTE_RATE_OF_CHURN = 100 << 20,
    LEAST_SMALL_GROWTHS = 500,
    LEAST_KEPT_BYTES = 256 << 10,
    LEAST_GROWN_BYTES = 32 << 10,
    LEAST_GROWN_BLOCKS = 500,
    LEAST_BLOCKS_NEVER_FREED = 150, // At one site.
    LEAST_GROWN_ALLOCATIONS = 20,
    LEAST_SUDDEN_BYTES = 1 << 20,
    LEAST_SPAN_IF_FREED_NS = 500000000,
    LEAST_WASTED_BYTES = 8 << 20,
    MOST_WASTE_PER_LIVE_BYTE = 500,
    LEAST_SPAN_NS = 100000000,
};

// For ranks alone: what a malloc and its free, and copying a byte, typically take.
static const double PAIR_SECONDS = 30e-9, COPY_SECONDS = 0.02e-9;

struct caller {
    const struct heap_site *heaviest; // Its stack stands for all.
    double heaviest_weight, weight;
    struct heap_figures figures;
    uint64_t largest_size, oldest_age_ns, growth_span_ns, grown_bytes;
};

struct inquiry {
    struct analysis *analysis;
    const struct heap_summary *summary;
    struct findings *findings;
    uint64_t duration_ns;
    double seconds;
};

struct symptom {
    double (*weigh)(const struct inquiry *, const struct heap_site *); // 0 for a site without it.
    bool (*judge)(const struct inquiry *, const struct caller *, struct finding *);
};

static double weigh_churn(const struct inquiry *inquiry, const struct heap_site *site)
{
    const struct heap_figures *figures = &site->figures;
    (void)inquiry;
    // A pool is the remedy for churn, and a buffer that is resized has a finding of its own.
    if (site->pool != 0 || figures->temporary_allocations < LEAST_TO_GROUP ||
        figures->reallocations > figures->allocations / 2)
        return 0;
    return (double)figures->temporary_allocations;
}

static bool judge_churn(const struct inquiry *inquiry, const struct caller *caller,
                        struct finding *finding)
{
    const struct heap_figures *figures = &caller->figures;
    double rate = caller->weight / inquiry->seconds;
    double share = caller->weight / (double)inquiry->summary->pools.items[0].figures.allocations;
    // In light mode, the low end of the estimate has to pass.
    double surely =
        1 - (double)figures->allocations_error / (double)GREATER(figures->allocations, 1);
    double least_rate = share >= 0.5 ? LEAST_RATE_OF_MAIN_CHURN : LEAST_RATE_OF_CHURN;
    uint64_t mean_size = figures->allocated_bytes / GREATER(figures->allocations, 1);
    bool are_many = caller->weight * surely >= LEAST_TEMPORARIES && rate * surely >= least_rate;
    // The allocator may give a large block back to the kernel, and fault its pages in anew.
    bool are_large = caller->weight * surely >= LEAST_LARGE_TEMPORARIES &&
                     mean_size >= LARGE_TEMPORARY_BYTES &&
                     rate * surely * (double)mean_size >= LEAST_BYTE_RATE_OF_CHURN;
    if (!(are_many || are_large) || share * surely < 0.1 ||
        figures->temporary_allocations < figures->allocations / 2)
        return false;
    finding->kind = "churn";
    finding->text =
        string_format("%s churns the heap with %s temporary blocks, %s of all allocations.",
                      stack_site(inquiry->analysis, finding->stack),
                      human_count(figures->temporary_allocations).text, human_percent(share).text);
    finding->evidence = string_format(
        "%s a second, of %s on average, each freed before its thread's next allocation.",
        human_count((uint64_t)fmin(rate, 0x1p63)).text, human_bytes(mean_size).text);
    finding->remedy = "Reuse one buffer across calls, or put it on the stack if it is small.";
    finding->rank = fmin(100 * rate * PAIR_SECONDS, 50);
    return true;
}

static double weigh_small_reallocs(const struct inquiry *inquiry, const struct heap_site *site)
{
    (void)inquiry;
    return site->figures.small_growths < LEAST_TO_GROUP ? 0 : (double)site->figures.small_growths;
}

static bool judge_small_reallocs(const struct inquiry *inquiry, const struct caller *caller,
                                 struct finding *finding)
{
    const struct heap_figures *figures = &caller->figures;
    if (figures->small_growths < LEAST_SMALL_GROWTHS ||
        figures->small_growths < figures->reallocations / 2 ||
        figures->small_growth_bytes < LEAST_KEPT_BYTES)
        return false;
    finding->kind = "small_reallocs";
    finding->text = string_format("%s grows a buffer by %s small reallocs, to as much as %s.",
                                  stack_site(inquiry->analysis, finding->stack),
                                  human_count(figures->small_growths).text,
                                  human_bytes(caller->largest_size).text);
    finding->evidence = string_format(
        "Each added an eighth or less. Where the block has to move, they copy up to %s in all.",
        human_bytes(figures->small_growth_bytes).text);
    finding->remedy = "Grow the capacity by a factor such as 2, or reserve the final size at once.";
    double seconds =
        caller->weight * PAIR_SECONDS + (double)figures->small_growth_bytes * COPY_SECONDS;
    finding->rank = fmin(100 * seconds / inquiry->seconds, 50);
    return true;
}

// Whether resident size rose while the last room but one was filled, and has stood still lately.
static bool has_stopped_filling(const struct inquiry *inquiry, const struct growth *growth)
{
    const struct model *model = inquiry->analysis->model;
    uint64_t eighth = growth->span_ns / 8, end = growth->end_time - eighth / 4;
    double expected = growth->bytes_per_s * (double)eighth / 1e9;
    double early = resident_rise(model, end - 7 * eighth, end - 5 * eighth) / 2;
    return early >= expected / 2 && resident_rise(model, end - eighth, end) < expected / 8;
}

// What the program builds in one phase of its run is its working data. So growth has to last for
// much of the run, or else up to its end.
static double weigh_growth(const struct inquiry *inquiry, const struct heap_site *site)
{
    const struct growth *growth = &site->growth;
    if (!growth->is_steady || growth->span_ns < LEAST_SPAN_NS)
        return 0;
    uint64_t duration = inquiry->duration_ns;
    double grown =
        fmin(growth->bytes_per_s * (double)growth->span_ns / 1e9, (double)growth->end_bytes);
    bool reaches_end = inquiry->analysis->model->now - growth->end_time <= duration / 10;
    bool is_large =
        grown >= LEAST_SUDDEN_BYTES &&
        grown >= (double)inquiry->summary->pools.items[site->pool].figures.peak_bytes / 10;
    bool counts = growth->span_ns >= duration / 3 || growth->shape == GROWTH_IN_WORKERS ||
                  (reaches_end && is_large);
    if ((double)site->figures.leaked_bytes < grown / 2)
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

static bool judge_growth(const struct inquiry *inquiry, const struct caller *caller,
                         struct finding *finding)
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
    char *course = describe_growth(caller);
    finding->kind = "steady_growth";
    finding->text = string_format("%s grows steadily by %s, and may be a leak.",
                                  stack_site(inquiry->analysis, finding->stack),
                                  human_byte_rate(caller->weight).text);
    finding->evidence =
        string_format("%s At this rate an hour adds %s.", course,
                      human_bytes((uint64_t)fmin(caller->weight * 3600, 0x1p63)).text);
    finding->remedy = "Free these blocks when their work is done, or bound what holds them.";
    finding->rank = 60 + fmin(log2(1 + caller->weight) / 2, 15);
    free(course);
    return true;
}

static void add_to_caller(struct caller *caller, const struct heap_site *site, double weight)
{
    if (weight > caller->heaviest_weight) {
        caller->heaviest = site;
        caller->heaviest_weight = weight;
    }
    caller->weight += weight;
    heap_figures_add(&caller->figures, &site->figures);
    caller->largest_size = GREATER(caller->largest_size, site->largest_size);
    caller->oldest_age_ns = GREATER(caller->oldest_age_ns, site->oldest_age_ns);
    caller->growth_span_ns = GREATER(caller->growth_span_ns, site->growth.span_ns);
    caller->grown_bytes += site->growth.end_bytes;
}

static int compare_callers(const void *left, const void *right)
{
    const struct caller *a = left, *b = right;
    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    return a->heaviest < b->heaviest ? -1 : 1;
}

static bool passes_match(struct analysis *analysis, uint32_t stack)
{
    return !analysis->options.match || stack_matches(analysis, stack);
}

static void look_for(const struct inquiry *inquiry, const struct symptom *symptom)
{
    ARRAY(struct caller) callers = {0};
    struct map numbers = {0};
    for (size_t index = 0; index < inquiry->summary->sites.count; index++) {
        const struct heap_site *site = &inquiry->summary->sites.items[index];
        double weight = symptom->weigh(inquiry, site);
        if (!(weight > 0) || !passes_match(inquiry->analysis, site->stack))
            continue;
        struct text name = text_of(stack_site(inquiry->analysis, site->stack));
        uint64_t key = hash_bytes(site->pool, name.bytes, name.length);
        if (!map_get(&numbers, key))
            map_put(&numbers, key, callers.count + 1);
        ARRAY_EXTEND(&callers, numbers.count);
        add_to_caller(&callers.items[map_get(&numbers, key) - 1], site, weight);
    }
    ARRAY_SORT(&callers, compare_callers);
    for (size_t index = 0, found = 0; index < callers.count && found < MOST_OF_A_KIND; index++) {
        struct finding finding = {.subject = SUBJECT_HEAP,
                                  .stack = callers.items[index].heaviest->stack};
        if (symptom->judge(inquiry, &callers.items[index], &finding)) {
            findings_add(inquiry->findings, &finding);
            found++;
        }
    }
    ARRAY_FREE(&callers);
    map_free(&numbers);
}

static void look_for_errors(const struct inquiry *inquiry)
{
    static const char *const deeds[HEAP_ERROR_KINDS] = {
        [HEAP_DOUBLE_FREE] = "frees a block that is already free",
        [HEAP_INVALID_FREE] = "frees an address that is no live block",
        [HEAP_WRONG_SIZE] = "frees a block with another size than it was allocated with",
    };
    struct analysis *analysis = inquiry->analysis;
    unsigned found[HEAP_ERROR_KINDS] = {0};
    for (size_t index = 0; index < inquiry->summary->errors.count; index++) {
        const struct heap_error *error = &inquiry->summary->errors.items[index];
        if (!passes_match(analysis, error->stack) || found[error->kind]++ >= MOST_OF_A_KIND)
            continue;
        bool has_origin = error->allocation_stack != 0;
        findings_add(
            inquiry->findings,
            &(struct finding){
                .kind = heap_error_name(error->kind),
                .subject = SUBJECT_HEAP,
                .text =
                    string_format("%s %s.", stack_site(analysis, error->stack), deeds[error->kind]),
                .evidence = string_format(
                    "%s time%s, first at %s in thread %u%s%s.", human_count(error->count).text,
                    plural(error->count), human_time(error->time).text, error->tid,
                    has_origin ? "; it was allocated by " : "",
                    has_origin ? stack_site(analysis, error->allocation_stack) : ""),
                .remedy = "Give the block one owner, who frees it once and as it was allocated.",
                .stack = error->stack,
                .rank = 90,
            });
    }
}

// With next to nothing live, the allocator has only not yet given the memory back.
static bool is_fragmented(const struct resident_sample *sample)
{
    return sample->overhead_bytes >= LEAST_WASTED_BYTES &&
           sample->overhead_bytes >= sample->resident_bytes / 2 &&
           sample->overhead_bytes / MOST_WASTE_PER_LIVE_BYTE <= sample->live_bytes;
}

// The last stretch of fragmented samples, if the heap did not grow back into the holes after it.
// Returns its length, and its middle sample, which is clear of the shutdown.
static uint64_t find_fragmentation(const struct resident_history *history,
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

static void add_fragmentation(const struct inquiry *inquiry, const struct model_process *process,
                              const struct resident_sample *sample, uint64_t span_ns)
{
    double share = (double)sample->overhead_bytes / (double)sample->resident_bytes;
    struct finding finding = {
        .kind = "fragmentation",
        .subject = SUBJECT_RESIDENT,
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
        .stack = pinning_stack(inquiry->summary),
        .rank = 50 * share,
    };
    findings_add(inquiry->findings, &finding);
}

static void look_for_fragmentation(const struct inquiry *inquiry)
{
    struct model *model = inquiry->analysis->model;
    struct resident_history *history = memory_zeroed(1, sizeof *history);
    unsigned found = 0;
    ARRAY_FOR_EACH (process, &model->processes) {
        const struct resident_sample *sample = NULL;
        if (!resident_explain(model, inquiry->summary, *process, history))
            continue;
        uint64_t span_ns = find_fragmentation(history, &sample);
        if (sample && span_ns >= GREATER(LEAST_SPAN_NS, inquiry->duration_ns / 10) &&
            found++ < MOST_OF_A_KIND)
            add_fragmentation(inquiry, *process, sample, span_ns);
    }
    free(history);
}

void heap_findings(struct analysis *analysis, struct findings *findings)
{
    static const struct symptom symptoms[] = {
        {weigh_churn, judge_churn},
        {weigh_small_reallocs, judge_small_reallocs},
        {weigh_growth, judge_growth},
    };
    const struct heap_summary *summary = heap_results(analysis);
    uint64_t duration_ns = GREATER(analysis->model->now - summary->timeline.start, 1);
    struct inquiry inquiry = {analysis, summary, findings, duration_ns, (double)duration_ns / 1e9};
    look_for_errors(&inquiry);
    for (size_t index = 0; index < COUNT_OF(symptoms); index++)
        look_for(&inquiry, &symptoms[index]);
    if (!analysis->options.match)
        look_for_fragmentation(&inquiry);
}
