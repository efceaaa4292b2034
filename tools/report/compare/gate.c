#include "tools/report/compare/gate.h"

#include <fnmatch.h>
#include <string.h>

#include "runtime/shared/base/memory.h"
#include "tools/report/compare/measures.h"
#include "tools/report/compare/verdict.h"
#include "tools/report/coverage.h"
#include "tools/report/stack.h"
#include "tools/text/message.h"

// The samples of a shorter run catch its peak only by luck.
enum { LEAST_FOR_RESIDENT_NS = 500000000 };

static const char left_out[] = "this recording's --mode or --only leaves it out";
static const char not_given[] = "the recording does not give it";

static bool is_ignored(const struct gate *gate, const char *program)
{
    for (size_t i = 0; i < gate->ignored_programs.count; i++)
        if (fnmatch(basename(gate->ignored_programs.items[i]), program, 0) == 0 ||
            strcmp(basename(gate->ignored_programs.items[i]), program) == 0)
            return true;
    return false;
}

// The name of a program that matters, and of which this part was not seen; or NULL.
static const char *find_unseen(const struct gate *gate, const struct analysis *analysis,
                               enum unseen_part part)
{
    MAP_FOR_EACH (entry, &analysis->model->unseen_programs) {
        const char *program = catalog_name(analysis->catalog, (uint32_t)entry->key);
        if (entry->value & 1U << part && !is_ignored(gate, program) && !analysis->options.pid)
            return program;
    }
    return NULL;
}

// NULL where the recording can give this figure.
static const char *why_unknown(const struct judge *judge, const char *path)
{
    const struct profile *profile = judge->profile;
    if (starts_with(path, "flight."))
        return profile->analysis->is_flight ? NULL : "this is no flight recording";
    if (starts_with(path, "heap.") && !coverage_sees_allocator(profile->analysis->model))
        return "the program's allocator comes before holdup";
    if (starts_with(path, "heap.") && !judge->gate->allows_incomplete &&
        find_unseen(judge->gate, profile->analysis, UNSEEN_HEAP))
        return "a program's allocator is not seen (--ignore-program accepts that)";
    if (starts_with(path, "heap.") && !(profile->sources & NEEDS_HEAP))
        return left_out;
    if (strcmp(path, "heap.errors") == 0 && profile->analysis->estimated)
        return left_out;
    if (!starts_with(path, "locks."))
        return NULL;
    const char *figure = path + strlen("locks.");
    bool needs_holds = lock_figure_is_bound(figure) || strcmp(figure, "order_cycle_count") == 0;
    return profile->sources & (needs_holds ? NEEDS_HOLDS : NEEDS_WAITS) ? NULL : left_out;
}

static struct outcome *add_outcome(struct judge *judge, const char *kind, const char *path)
{
    struct outcome *outcome = ARRAY_ADD(&judge->outcomes);
    outcome->kind = kind;
    outcome->field = string_format("%s", path);
    return outcome;
}

static char *path_of(const struct measure *measure)
{
    if (measure->subject == PROFILE_TOTALS)
        return string_format("%s", measure->metric);
    return string_format("%s.%s.%s", profile_subjects[measure->subject].key, measure->name,
                         measure->metric);
}

// Names hold brackets and stars, so one also matches itself.
static bool matches(const char *pattern, const char *name)
{
    return strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
}

static const char *why_figure_unknown(const struct judge *judge, const struct figure *type)
{
    const struct metric *metric = type->name ? metric_named(type->name) : NULL;
    const char *of_group = type->needs & NEEDS_HEAP ? why_unknown(judge, "heap.") : NULL;
    if (metric && type == &metric->figure)
        return metric_why_missing(metric, judge->profile->analysis) ?: of_group;
    return of_group ?: type->needs & ~judge->profile->sources ? left_out : NULL;
}

static bool is_estimate(const struct judge *judge, const struct figure *type)
{
    const struct metric *metric = type->name ? metric_named(type->name) : NULL;
    if (metric && type == &metric->figure)
        return metric_is_estimate(metric, judge->profile->analysis);
    return type->needs & NEEDS_HEAP && judge->profile->analysis->estimated;
}

static struct outcome *hold(struct judge *judge, const char *path, uint64_t value, uint64_t most,
                            const char *reason)
{
    struct outcome *outcome = add_outcome(judge, "limit", path);
    outcome->reason = reason;
    outcome->value = reason ? TABLE_UNKNOWN : value;
    outcome->limit = most;
    outcome->baseline = TABLE_UNKNOWN;
    outcome->passed = outcome->value != TABLE_UNKNOWN && value <= most;
    return outcome;
}

static struct outcome *hold_measure(struct judge *judge, const struct measure *measure,
                                    uint64_t value, uint64_t most, const char *reason)
{
    char *path = path_of(measure);
    struct outcome *outcome = hold(judge, path, value, most, reason);
    outcome->estimated = is_estimate(judge, measure->type);
    outcome->measure = measure->subject == PROFILE_TOTALS ? NULL : measure;
    free(path);
    return outcome;
}

// Lists each figure that is over the limit, or else the greatest.
static void limit_figure(struct judge *judge, const struct gate_limit *limit)
{
    const char *reason = why_figure_unknown(judge, limit->type);
    const struct measure *greatest = NULL;
    bool is_known = false;
    ARRAY_FOR_EACH (measure, &judge->profile->measures) {
        if (reason || measure->subject != limit->subject || !matches(limit->name, measure->name))
            continue;
        is_known = true;
        if (measure->type != limit->type)
            continue;
        if (measure->value > limit->most)
            hold_measure(judge, measure, measure->value, limit->most, NULL);
        greatest = greatest && greatest->value >= measure->value ? greatest : measure;
    }
    if (greatest && greatest->value <= limit->most)
        hold_measure(judge, greatest, greatest->value, limit->most, NULL);
    if (greatest)
        return;
    if (!reason && !is_known)
        reason = "nothing in the trace has that name; 'holdup diff FILE FILE --all' lists them";
    else if (!reason && (limit->subject == PROFILE_TOTALS || limit->type->is_a_level))
        reason = not_given;
    hold(judge, limit->path, 0, limit->most, reason);
}

static void limit_field(struct judge *judge, const struct gate_limit *limit)
{
    struct summary_field field;
    summary_field_at(judge->profile->summary, limit->field, &field);
    hold(judge, field.path, field.value, limit->most, why_unknown(judge, field.path))->estimated =
        field.is_estimate;
}

// Marks the patterns that ask for the measure.
static bool is_gated(const struct judge *judge, const struct measure *measure, bool *used)
{
    const struct gate *gate = judge->gate;
    const struct figure *type = measure->type;
    uint64_t shorter = LESSER(judge->profile->summary->totals.duration_ns,
                              judge->baseline->summary->totals.duration_ns);
    if (!gate->gated.count && starts_with(measure->metric, "resident.") &&
        shorter < LEAST_FOR_RESIDENT_NS)
        return false;
    if (!gate->gated.count)
        return type->is_gated && (measure->subject == PROFILE_TOTALS || !type->total);
    bool is_asked = false;
    char *path = path_of(measure);
    for (size_t index = 0; index < gate->gated.count; index++)
        if (matches(gate->gated.items[index], path))
            is_asked = used[index] = true;
    free(path);
    return is_asked;
}

static bool has_few_instances(const struct profile *profile, const struct measure *measure)
{
    const struct measure *count = profile_find(profile, measure->subject, measure->name, "count");
    return count && count->value < PROFILE_FEW_INSTANCES;
}

// Either may be NULL. A total that the baseline has and the trace lacks fails, since it could hide
// anything.
static void compare(struct judge *judge, const struct measure *old, const struct measure *new)
{
    const struct measure *known = new ?: old;
    const char *reason = why_figure_unknown(judge, known->type);
    bool is_total = known->subject == PROFILE_TOTALS;
    if (!old && !profile_would_have(judge->baseline, new))
        return;
    if (!new && !reason && !is_total && known->type->is_a_level)
        return;
    uint64_t before = old ? old->value : 0;
    double variance = (old ? old->variance : 0) + (new ? new->variance : 0);
    double allowed = (double)before * judge->gate->tolerance_percent / 100 +
                     (double)measure_slack(known->type, before, variance);
    // One preemption moves the median of a few instances, as it does a sum of times.
    if (known->type == &measure_types[MEASURE_MEDIAN] && !judge->gate->gated.count &&
        (has_few_instances(judge->baseline, known) || has_few_instances(judge->profile, known)))
        allowed += (double)measure_noise(&measure_types[MEASURE_TOTAL_TIME], before, 0);
    struct outcome *outcome =
        hold_measure(judge, known, new ? new->value : 0,
                     before + (uint64_t)LESSER(allowed, (double)(INT64_MAX / 2)),
                     reason
                         ?: is_total && !new ? not_given
                                             : NULL);
    outcome->kind = "baseline";
    outcome->baseline = before;
}

static void forbid_more(struct judge *judge, const char *path, uint64_t old, uint64_t new)
{
    if (old == TABLE_UNKNOWN || new == TABLE_UNKNOWN || new <= old)
        return;
    struct outcome *outcome = add_outcome(judge, "baseline", path);
    outcome->value = new;
    outcome->limit = outcome->baseline = old;
}

static void apply_baseline(struct judge *judge)
{
    const struct summary_totals *old = &judge->baseline->summary->totals;
    const struct summary_totals *new = &judge->profile->summary->totals;
    const struct string_list *patterns = &judge->gate->gated;
    bool *used = memory_zeroed(patterns->count + 1, sizeof *used);
    ARRAY_FOR_EACH (measure, &judge->baseline->measures)
        if (is_gated(judge, measure, used))
            compare(judge, measure,
                    profile_find(judge->profile, measure->subject, measure->name, measure->metric));
    ARRAY_FOR_EACH (measure, &judge->profile->measures)
        if (!profile_find(judge->baseline, measure->subject, measure->name, measure->metric) &&
            is_gated(judge, measure, used))
            compare(judge, NULL, measure);
    for (size_t index = 0; index < patterns->count; index++)
        if (!used[index])
            hold(judge, patterns->items[index], 0, TABLE_UNKNOWN, "neither trace has such a figure")
                ->kind = "baseline";
    free(used);
    if (judge->baseline->sources & NEEDS_HOLDS)
        forbid_more(judge, "locks.order_cycle_count", old->order_cycle_count,
                    new->order_cycle_count);
    forbid_more(judge, "locks.deadlock_count", old->deadlock_count, new->deadlock_count);
}

static void refuse(struct judge *judge, const char *kind, const char *side, const char *reason)
{
    struct outcome *outcome = add_outcome(judge, kind, side);
    outcome->value = outcome->limit = outcome->baseline = TABLE_UNKNOWN;
    outcome->reason = reason;
}

static bool has_thread(const struct model *model)
{
    ARRAY_FOR_EACH (process, &model->processes)
        if ((*process)->selected && (*process)->thread_count)
            return true;
    return false;
}

static void require_evidence(struct judge *judge, const struct profile *profile, const char *side)
{
    const struct analysis *analysis = profile->analysis;
    const char *unseen = find_unseen(judge->gate, analysis, UNSEEN_ALL);
    if (analysis->why_empty)
        refuse(judge, "coverage", side, analysis->why_empty);
    else if (analysis->misses_program && !has_thread(analysis->model))
        refuse(judge, "coverage", side, "The program was not recorded.");
    if (judge->gate->allows_incomplete || analysis->why_empty)
        return;
    if (analysis->misses_program && has_thread(analysis->model))
        refuse(judge, "complete", side, "the program itself was not recorded");
    else if (unseen && !analysis->misses_program)
        refuse(judge, "unseen", side, unseen);
    else if (!analysis->complete)
        refuse(judge, "complete", side, "its figures may be too low");
    else if (analysis->lacks_overwritten)
        refuse(judge, "complete", side, "it needs events that the flight ring has overwritten");
}

// A function that does nothing within the window and the other filters is a result, not a typo.
static bool knows_match(const struct profile *profile)
{
    if (!profile)
        return false;
    ARRAY_FOR_EACH (measure, &profile->measures)
        if (measure->subject == PROFILE_SITES || measure->subject == PROFILE_LOCKS)
            return true;
    for (uint32_t stack = catalog_counts(profile->analysis->catalog).stacks; stack > 0; stack--)
        if (stack_matches(profile->analysis, stack))
            return true;
    return false;
}

// What only the baseline has was fixed, and is no typo.
static void require_match(struct judge *judge)
{
    if (judge->profile->analysis->options.match && !knows_match(judge->profile) &&
        !knows_match(judge->baseline))
        refuse(judge, "coverage", "trace", "No stack or lock passes --match.");
}

static bool is_blind(const struct judge *judge)
{
    ARRAY_FOR_EACH (outcome, &judge->outcomes)
        if (strcmp(outcome->kind, "coverage") == 0)
            return true;
    return judge->profile->analysis->misses_program && !judge->gate->allows_incomplete;
}

static void apply_limits(struct judge *judge)
{
    size_t before = judge->outcomes.count;
    ARRAY_FOR_EACH (limit, &judge->gate->limits)
        (limit->type ? limit_figure : limit_field)(judge, limit);
    if (judge->baseline)
        apply_baseline(judge);
    if (judge->outcomes.count == before)
        analysis_warn(judge->profile->analysis, "No limit was checked: %s.",
                      judge->baseline ? "the two traces have no gated figure in common"
                                      : "give --max or --baseline");
}

bool gate_apply(struct report *report, const struct gate *gate, const struct profile *profile,
                const struct profile *baseline)
{
    struct judge judge = {.gate = gate, .profile = profile, .baseline = baseline};
    require_evidence(&judge, profile, "trace");
    if (baseline)
        require_evidence(&judge, baseline, "baseline");
    require_match(&judge);
    // Zeros that stand for nothing would read as limits that hold.
    if (!is_blind(&judge))
        apply_limits(&judge);
    bool passed = verdict_print(report, &judge);
    ARRAY_FOR_EACH (outcome, &judge.outcomes)
        free(outcome->field);
    ARRAY_FREE(&judge.outcomes);
    return passed;
}
