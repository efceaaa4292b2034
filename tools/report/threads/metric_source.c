// The source of the metrics that come from sampling threads.
#include <string.h>

#include "tools/report/metrics/weights.h"
#include "tools/report/threads/reach.h"

static bool is_metric(const struct weights *weights, const char *name)
{
    return strcmp(weights->metric->figure.name, name) == 0;
}

static void weigh(struct weights *weights)
{
    struct analysis *analysis = weights->analysis;
    const struct threads *threads = model_part(analysis->model, PART_THREADS);
    ARRAY_FOR_EACH (site, &threads->all.sites)
        weights_add(weights, &site->counts, (struct weighted_stack){.stack = site->place.stack});
    struct activity_counts unplaced = activity_unplaced(&threads->all);
    weights_add(weights, &unplaced, (struct weighted_stack){0});
    if (is_metric(weights, "off_cpu_ns"))
        threads_warn_of_sleeping(analysis);
    else if (is_metric(weights, "cpu_ns"))
        threads_warn_of_running(analysis);
}

const struct metric_source thread_times_source = {&threads_part, .weigh = weigh,
                                                  .why_missing = threads_why_missing,
                                                  .sampling = ALWAYS_SAMPLED, .hue = 32};

static bool has_counter(const struct analysis *analysis, enum sample_counter counter)
{
    const struct threads *threads = model_part(analysis->model, PART_THREADS);
    return threads && threads->counters >> counter & 1;
}

static const char *why_no_faults(struct analysis *analysis)
{
    return has_counter(analysis, COUNTER_PAGE_FAULTS)
               ? NULL
               : "Page faults were not sampled; record with --counters page-faults.";
}

static const char *why_no_misses(struct analysis *analysis)
{
    return has_counter(analysis, COUNTER_CACHE_MISSES)
               ? NULL
               : "Cache misses were not sampled; record with --counters cache-misses.";
}

const struct metric_source page_faults_source = {&threads_part, .weigh = weigh,
                                                 .why_missing = why_no_faults,
                                                 .sampling = ALWAYS_SAMPLED, .hue = 48};
const struct metric_source cache_misses_source = {&threads_part, .weigh = weigh,
                                                  .why_missing = why_no_misses,
                                                  .sampling = ALWAYS_SAMPLED, .hue = 48};
