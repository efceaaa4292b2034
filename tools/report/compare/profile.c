#include "tools/report/compare/profile.h"

#include <math.h>
#include <string.h>

#include "runtime/shared/base/memory.h"
#include "tools/model/memory/resident.h"
#include "tools/model/zones/frames.h"
#include "tools/model/zones/groups.h"
#include "tools/report/compare/measures.h"
#include "tools/report/compare/stable_names.h"
#include "tools/report/coverage.h"
#include "tools/report/metrics/weights.h"
#include "tools/report/stack.h"
#include "tools/text/message.h"

enum { LEAST_FOR_P99 = 100, LEAST_LONE_SPREAD_NS = 300000 };

const struct subject_names profile_subjects[PROFILE_SUBJECTS] = {
    {"total", "totals", "Totals"}, {"site", "sites", "Heap sites"},
    {"lock", "locks", "Locks"},    {"holder", "holders", "Lock holders"},
    {"zone", "zones", "Zones"},    {"frames", "frames", "Frames"},
    {"stack", "stacks", "Stacks"},
};

// What the next figures belong to.
struct owner {
    struct profile *profile;
    enum profile_subject subject;
    const char *name;
    uint32_t stack;
    bool in_pool;
};

static uint64_t hash_string(uint64_t hash, const char *string)
{
    return hash_bytes(hash, string, strlen(string));
}

static uint64_t key_of(enum profile_subject subject, const char *name, const char *metric)
{
    return hash_string(hash_string(subject, name), metric);
}

// Takes over the name.
static struct owner owner_named(struct profile *profile, enum profile_subject subject, char *name,
                                uint32_t stack)
{
    char **kept = KEYED_GET(&profile->names, hash_string(0, name));
    if (*kept)
        free(name);
    else
        *kept = name;
    return (struct owner){profile, subject, *kept, stack, false};
}

static void add_figure(const struct owner *owner, const struct figure *type, uint64_t value,
                       double variance)
{
    bool is_total = owner->subject == PROFILE_TOTALS;
    const char *metric = is_total ? type->total : type->name;
    if (!measure_applies(type, owner->subject) || type->needs & ~owner->profile->sources ||
        !(value || is_total || type->is_a_level))
        return;
    struct measure *measure =
        KEYED_GET(&owner->profile->measures, key_of(owner->subject, owner->name, metric));
    measure->subject = owner->subject;
    measure->type = type;
    measure->metric = metric;
    measure->name = owner->name;
    measure->in_pool = owner->in_pool;
    measure->value += value;
    // Events that come by chance vary as a Poisson count does.
    bool is_chance = unit_of(metric)->kind == UNIT_COUNT && type->steadiness == SCHEDULED;
    measure->variance += is_chance ? (double)value : variance;
    if (value > measure->stack_value) {
        measure->stack = owner->stack;
        measure->stack_value = value;
    }
}

static void add_uncertain(const struct owner *owner, enum measure_id id, uint64_t value,
                          double variance)
{
    add_figure(owner, &measure_types[id], value, variance);
}

static void add(const struct owner *owner, enum measure_id id, uint64_t value)
{
    add_uncertain(owner, id, value, 0);
}

// The heap's errors hold 95 times in 100.
static double variance_of(uint64_t error)
{
    return pow((double)error / 1.96, 2);
}

// For a count of some of the sampled blocks, which has no error of its own.
static double variance_of_part(const struct heap_figures *figures, uint64_t part)
{
    return variance_of(figures->allocations_error) * (double)part /
           (double)GREATER(figures->allocations, 1U);
}

static void add_heap_figures(const struct owner *owner, const struct heap_figures *figures)
{
    add_uncertain(owner, MEASURE_ALLOCATIONS, figures->allocations,
                  variance_of(figures->allocations_error));
    add_uncertain(owner, MEASURE_FREES, figures->frees, variance_of_part(figures, figures->frees));
    add_uncertain(owner, MEASURE_ALLOCATED_BYTES, figures->allocated_bytes,
                  variance_of(figures->allocated_bytes_error));
    add_uncertain(owner, MEASURE_TEMPORARY_ALLOCATIONS, figures->temporary_allocations,
                  variance_of_part(figures, figures->temporary_allocations));
    add_uncertain(owner, MEASURE_PEAK_BYTES, figures->peak_bytes,
                  variance_of(figures->peak_bytes_error));
    add_uncertain(owner, MEASURE_PART_OF_PEAK, figures->peak_bytes,
                  variance_of(figures->peak_bytes_error));
    add_uncertain(owner, MEASURE_LEAKED_BYTES, figures->leaked_bytes,
                  variance_of(figures->leaked_bytes_error));
    add_uncertain(owner, MEASURE_LEAKED_ALLOCATIONS, figures->leaked_allocations,
                  variance_of_part(figures, figures->leaked_allocations));
}

static void add_site(struct profile *profile, const struct heap_summary *heap,
                     const struct heap_site *site)
{
    char *name = stable_stack_name(profile, site->stack, profile->options.site_frames);
    if (site->pool) {
        char *in_pool = string_format(
            "[pool %s] %s",
            catalog_name(profile->analysis->catalog, heap->pools.items[site->pool].name), name);
        free(name);
        name = in_pool;
    }
    struct owner owner = owner_named(profile, PROFILE_SITES, name, site->stack);
    owner.in_pool = site->pool;
    add_heap_figures(&owner, &site->figures);
}

static void add_heap(const struct owner *totals)
{
    struct profile *profile = totals->profile;
    const struct heap_summary *heap = profile->summary->heap;
    add_heap_figures(totals, &profile->summary->totals.heap);
    ARRAY_FOR_EACH (site, &heap->sites)
        if (!profile->options.only_matching || stack_matches(profile->analysis, site->stack))
            add_site(profile, heap, site);
}

// All but the peak are the largest process's.
static void add_resident(const struct owner *totals)
{
    const struct model *model = totals->profile->analysis->model;
    struct resident_history largest = {0}, history;
    ARRAY_FOR_EACH (process, &model->processes)
        if ((*process)->selected &&
            resident_explain(model, totals->profile->summary->heap, *process, &history) &&
            history.peak_bytes > largest.peak_bytes)
            largest = history;
    if (largest.peak_bytes)
        add(totals, MEASURE_RESIDENT_PEAK, resident_total(model).peak_bytes);
    if (!largest.count)
        return;
    uint64_t resident = 0, overhead = 0;
    for (size_t index = 0; index < largest.count; index++) {
        resident += largest.samples[index].resident_bytes / largest.count;
        overhead += largest.samples[index].overhead_bytes / largest.count;
    }
    add(totals, MEASURE_RESIDENT_MEAN, resident);
    add(totals, MEASURE_RESIDENT_OVERHEAD, overhead);
    add(totals, MEASURE_RESIDENT_FINAL, largest.samples[largest.count - 1].resident_bytes);
}

static void add_lock_figures(const struct owner *owner, const struct lock_counts *counts)
{
    add(owner, MEASURE_ACQUISITIONS, counts->acquisitions);
    add(owner, MEASURE_CONTENDED, counts->contended);
    add(owner, MEASURE_WAIT, counts->wait_ns);
    add(owner, MEASURE_HOLD, counts->hold_ns);
    add(owner, MEASURE_BLOCKED, counts->blocked_ns);
}

static void add_lock(struct profile *profile, const struct lock_row *row)
{
    struct owner lock = owner_named(profile, PROFILE_LOCKS, stable_lock_name(profile, row), 0);
    add_lock_figures(&lock, &row->counts);
    ARRAY_FOR_EACH (use, &row->holders) {
        char *caller = stable_stack_name(profile, use->stack, 1);
        struct owner holder =
            owner_named(profile, PROFILE_HOLDERS, string_format("%s holding %s", caller, lock.name),
                        use->stack);
        free(caller);
        add_lock_figures(&holder, &use->counts);
    }
}

static void add_locks(const struct owner *totals)
{
    const struct lock_rows *rows = totals->profile->summary->locks;
    add_lock_figures(totals, &rows->totals);
    ARRAY_FOR_EACH (row, &rows->list)
        if (!totals->profile->options.only_matching || row->matches)
            add_lock(totals->profile, row);
}

static void add_percentiles(const struct owner *owner, const struct distribution *durations)
{
    if (!durations->count)
        return;
    // A median's standard error is about the spread between the quartiles over the root of the
    // count. A few instances have no telling spread.
    uint64_t median = distribution_percentile(durations, 50);
    double spread = (double)distribution_percentile(durations, 75) -
                    (double)distribution_percentile(durations, 25);
    if (durations->count < PROFILE_FEW_INSTANCES)
        spread = fmax(spread, fmax((double)median / 8, LEAST_LONE_SPREAD_NS));
    add_uncertain(owner, MEASURE_MEDIAN, median, spread * spread / (double)durations->count);
    if (durations->count >= LEAST_FOR_P99)
        add(owner, MEASURE_P99, distribution_percentile(durations, 99));
}

static void add_zone(struct profile *profile, const struct zone_group *group)
{
    const struct model *model = profile->analysis->model;
    struct owner zone =
        owner_named(profile, PROFILE_ZONES,
                    string_format("%s", zones_name_text(model->catalog, group->name)), 0);
    const struct zone_costs *costs = &group->totals.costs;
    // Each sample stands for about sample_bytes, and they come as a Poisson count does.
    double squared_error = profile->analysis->estimated && costs->allocated_bytes
                               ? (double)model->info.sample_bytes / (double)costs->allocated_bytes
                               : 0;
    add(&zone, MEASURE_TOTAL_TIME, group->totals.total_ns);
    add_percentiles(&zone, &group->durations);
    add(&zone, MEASURE_COUNT, group->totals.count);
    add(&zone, MEASURE_WAIT, costs->wait_ns);
    add_uncertain(&zone, MEASURE_ALLOCATIONS, costs->allocations,
                  squared_error * pow((double)costs->allocations, 2));
    add_uncertain(&zone, MEASURE_ALLOCATED_BYTES, costs->allocated_bytes,
                  squared_error * pow((double)costs->allocated_bytes, 2));
}

static void add_zones_and_frames(struct profile *profile)
{
    const struct model *model = profile->analysis->model;
    zone_group_list groups = zone_groups_collect(model_part(model, PART_ZONES), ZONES_BY_NAME);
    ARRAY_FOR_EACH (group, &groups)
        add_zone(profile, group);
    zone_groups_free(&groups);
    ARRAY_FOR_EACH (set, frames_sets(model_part(model, PART_FRAMES))) {
        struct owner frames =
            owner_named(profile, PROFILE_FRAMES,
                        string_format("%s", frames_set_name(model->catalog, set->name)), 0);
        add_percentiles(&frames, &set->durations);
        add(&frames, MEASURE_OVER_BUDGET, set->over_budget);
        add(&frames, MEASURE_COUNT, set->durations.count);
    }
}

static void add_metric(const struct owner *totals, const struct metric *metric)
{
    struct profile *profile = totals->profile;
    struct weights weights = weights_collect(profile->analysis, metric, NULL);
    add_figure(totals, &metric->figure, weights.total, 0);
    ARRAY_FOR_EACH (weighted, &weights.stacks) {
        char *name = stable_stack_name(profile, weighted->stack, profile->options.site_frames);
        struct owner owner = owner_named(profile, PROFILE_STACKS, name, weighted->stack);
        add_figure(&owner, &metric->figure, weighted->weight, 0);
    }
    weights_free(&weights);
}

void profile_run(struct analysis *analysis, const struct profile_options *options)
{
    summary_attach(analysis);
    METRICS_FOR_EACH (metric)
        if (metric->figure.total)
            metric_attach(metric, analysis);
    model_attach(analysis->model, &resident_part);
    model_attach(analysis->model, &zones_part);
    frames_set_budget(model_attach(analysis->model, &frames_part), options->budget_ns);
    analysis_run(analysis);
}

static unsigned sources_of(const struct model *model)
{
    const struct recording_info *info = &model->info;
    unsigned locks = info->mode == MODE_LIGHT ? NEEDS_WAITS : NEEDS_WAITS | NEEDS_HOLDS;
    return (info->recorded & RECORD_HEAP && coverage_sees_allocator(model) ? NEEDS_HEAP : 0) |
           (info->recorded & RECORD_LOCKS ? locks : 0);
}

struct profile *profile_create(struct analysis *analysis, const struct profile_options *options,
                               const struct analysis *other)
{
    struct profile *profile = memory_zeroed(1, sizeof *profile);
    profile->analysis = analysis;
    profile->summary = summary_create(analysis);
    profile->options = *options;
    profile->sources = sources_of(analysis->model);
    profile->other_catalog = other ? other->catalog : NULL;
    struct owner totals = {profile, PROFILE_TOTALS, "", 0, false};
    add(&totals, MEASURE_DURATION, analysis->to - analysis->from);

    add_heap(&totals);
    add_resident(&totals);
    add_locks(&totals);
    add_zones_and_frames(profile);
    METRICS_FOR_EACH (metric)
        if (metric->figure.total && !metric_why_missing(metric, analysis))
            add_metric(&totals, metric);
    return profile;
}

void profile_destroy(struct profile *profile)
{
    ARRAY_FOR_EACH (name, &profile->names)
        free(*name);
    KEYED_FREE(&profile->names);
    KEYED_FREE(&profile->measures);
    summary_destroy(profile->summary);
    free(profile);
}

const struct measure *profile_find(const struct profile *profile, enum profile_subject subject,
                                   const char *name, const char *metric)
{
    return KEYED_FIND(&profile->measures, key_of(subject, name, metric));
}

bool profile_would_have(const struct profile *profile, const struct measure *measure)
{
    const struct figure *type = measure->type;
    if (measure->subject == PROFILE_STACKS)
        return profile_find(profile, PROFILE_TOTALS, "", type->total);
    return measure->subject != PROFILE_TOTALS && !type->is_a_level &&
           !(type->needs & ~profile->sources);
}
