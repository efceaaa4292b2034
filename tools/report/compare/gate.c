#include "tools/report/compare/gate.h"

#include <fnmatch.h>
#include <string.h>

#include "tools/model/ordering.h"
#include "tools/report/compare/measures.h"
#include "tools/report/compare/stable_names.h"
#include "tools/report/coverage.h"
#include "tools/report/stack.h"

enum { BLAMED = 3, INDENT = 6, AMOUNT_WIDTH = 10 };

struct outcome {
    const char *kind;   // "limit", "baseline", "complete", "coverage" or "unseen".
    const char *reason; // Why it fails, where no figure does.
    char path[sizeof((struct summary_field *)NULL)->path];
    const char *field;               // The path, once the outcome is in its place.
    uint64_t value, limit, baseline; // The first and the last may be TABLE_UNKNOWN.
    bool passed, estimated;
};

struct culprit {
    const char *name;
    uint64_t value; // Its part of the figure, or its growth since the baseline.
    uint32_t stack;
};

typedef ARRAY(struct culprit) culprit_list;

struct judge {
    const struct gate *gate;
    const struct profile *profile;
    const struct profile *baseline; // May be NULL.
    ARRAY(struct outcome) outcomes;
};

static const struct column outcome_columns[] = {
    COLUMN(struct outcome, kind, COLUMN_STRING),
    COLUMN(struct outcome, field, COLUMN_STRING),
    COLUMN(struct outcome, value, COLUMN_COUNT),
    COLUMN(struct outcome, limit, COLUMN_COUNT),
    COLUMN(struct outcome, baseline, COLUMN_COUNT),
    COLUMN(struct outcome, passed, COLUMN_BOOL),
    COLUMN(struct outcome, estimated, COLUMN_BOOL),
    COLUMN(struct outcome, reason, COLUMN_STRING),
    {0},
};

static const struct column culprit_columns[] = {
    COLUMN(struct culprit, name, COLUMN_STRING),
    COLUMN(struct culprit, value, COLUMN_COUNT),
    COLUMN(struct culprit, stack, COLUMN_STACK),
    {0},
};

// The other totals follow from these, or depend too much on the machine's load.
static const enum measure_id gated_totals[] = {
    MEASURE_ALLOCATIONS,  MEASURE_ALLOCATED_BYTES, MEASURE_PEAK_BYTES,
    MEASURE_LEAKED_BYTES, MEASURE_ACQUISITIONS,    MEASURE_WAIT,
};

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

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
    static const char left_out[] = "this recording's --mode or --only leaves it out";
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
    snprintf(outcome->path, sizeof outcome->path, "%s", path);
    return outcome;
}

static void apply_limit(struct judge *judge, const struct gate_limit *limit)
{
    struct summary_field field;
    summary_field_at(judge->profile->summary, limit->field, &field);
    struct outcome *outcome = add_outcome(judge, "limit", field.path);
    outcome->reason = why_unknown(judge, field.path);
    outcome->value = outcome->reason ? TABLE_UNKNOWN : field.value;
    outcome->limit = limit->most;
    outcome->baseline = TABLE_UNKNOWN;
    outcome->passed = outcome->value != TABLE_UNKNOWN && outcome->value <= limit->most;
    outcome->estimated = field.is_estimate && judge->profile->analysis->estimated;
}

// A total that the baseline has and the trace lacks fails, since it could hide anything.
static void compare_total(struct judge *judge, const struct figure *type)
{
    const struct measure *old = profile_find(judge->baseline, PROFILE_TOTALS, "", type->total);
    const char *reason = why_unknown(judge, type->total);
    const struct measure *new =
        reason ? NULL : profile_find(judge->profile, PROFILE_TOTALS, "", type->total);
    if (!old)
        return;
    double allowed =
        (double)old->value * judge->gate->tolerance_percent / 100 +
        (double)measure_slack(type, old->value, old->variance + (new ? new->variance : 0));
    struct outcome *outcome = add_outcome(judge, "baseline", type->total);
    outcome->reason = reason;
    outcome->value = new ? new->value : TABLE_UNKNOWN;
    outcome->baseline = old->value;
    outcome->limit = old->value + (uint64_t)LESSER(allowed, (double)(INT64_MAX / 2));
    outcome->passed = new && outcome->value <= outcome->limit;
    outcome->estimated = type->needs & NEEDS_HEAP && judge->profile->analysis->estimated;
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
    for (size_t index = 0; index < COUNT_OF(gated_totals); index++)
        compare_total(judge, &measure_types[gated_totals[index]]);
    if (judge->baseline->sources & NEEDS_HOLDS)
        forbid_more(judge, "locks.order_cycle_count", old->order_cycle_count,
                    new->order_cycle_count);
    forbid_more(judge, "locks.deadlock_count", old->deadlock_count, new->deadlock_count);
}

static bool counts_finding(const char *path, const struct finding *finding)
{
    return strcmp(path, finding->kind->total ?: "") == 0 || strcmp(path, "finding_count") == 0;
}

// A total is blamed on the sites, holders or stacks that have a figure of its name.
static bool is_part_of(const char *path, const struct measure *measure)
{
    const char *dot = strrchr(path, '.');
    const char *name = strcmp(path, "heap.frees") == 0      ? "allocations"
                       : strcmp(path, "locks.wait_ns") == 0 ? "blocked_ns"
                       : dot                                ? dot + 1
                                                            : path;
    enum profile_subject of_locks =
        strcmp(name, "contended") == 0 ? PROFILE_LOCKS : PROFILE_HOLDERS;
    if (measure->subject == PROFILE_STACKS)
        return strcmp(measure->type->total, path) == 0;
    return strcmp(measure->metric, name) == 0 && !measure->in_pool &&
           ((starts_with(path, "heap.") && measure->subject == PROFILE_SITES) ||
            (starts_with(path, "locks.") && measure->subject == of_locks));
}

static int compare_culprits(const void *first, const void *second)
{
    const struct culprit *a = first, *b = second;
    return COMPARE(b->value, a->value) ?: strcmp(a->name, b->name);
}

static culprit_list find_culprits(const struct judge *judge, const struct outcome *outcome)
{
    culprit_list culprits = {0};
    if (outcome->passed)
        return culprits;
    ARRAY_FOR_EACH (finding, &judge->profile->summary->findings.list)
        if (counts_finding(outcome->path, finding))
            *ARRAY_ADD(&culprits) = (struct culprit){finding->text, 1, finding->stack};
    ARRAY_FOR_EACH (measure, &judge->profile->measures) {
        if (!is_part_of(outcome->path, measure))
            continue;
        const struct measure *old =
            outcome->baseline == TABLE_UNKNOWN
                ? NULL
                : profile_find(judge->baseline, measure->subject, measure->name, measure->metric);
        uint64_t before = old ? old->value : 0;
        if (measure->value > before)
            *ARRAY_ADD(&culprits) =
                (struct culprit){measure->name, measure->value - before, measure->stack};
    }
    ARRAY_SORT(&culprits, compare_culprits);
    size_t limit = report_top(&judge->profile->analysis->options, BLAMED);
    culprits.count = LESSER(culprits.count, limit);
    return culprits;
}

static void write_culprits(struct report *report, const void *outcome, void *judge)
{
    culprit_list culprits = find_culprits(judge, outcome);
    table_print(report, &(struct table){"blame", culprit_columns, TABLE_ROWS(&culprits)});
    ARRAY_FREE(&culprits);
}

static struct human (*human_of(const struct outcome *outcome))(uint64_t)
{
    const struct unit *unit = unit_of(outcome->path);
    return unit->kind == UNIT_COUNT ? human_exact : unit->human;
}

static void print_culprits(struct report *report, const struct judge *judge,
                           const struct outcome *outcome)
{
    culprit_list culprits = find_culprits(judge, outcome);
    ARRAY_FOR_EACH (culprit, &culprits) {
        struct human amount = outcome->baseline == TABLE_UNKNOWN
                                  ? human_of(outcome)(culprit->value)
                                  : human_change((int64_t)culprit->value, human_of(outcome));
        char label[sizeof amount.text + INDENT + 2];
        int width = snprintf(label, sizeof label, "%*s  ", INDENT + AMOUNT_WIDTH, amount.text);
        report_item(report, label, STYLE_PLAIN, culprit->name);
        stable_name_print_line(report, report->analysis, culprit->stack, (unsigned)width);
    }
    ARRAY_FREE(&culprits);
}

static void print_outcome(struct report *report, const struct judge *judge,
                          const struct outcome *outcome)
{
    if (outcome->value == TABLE_UNKNOWN) {
        report_paragraph(report, 0, STYLE_BAD, "FAIL  %s is unknown: %s", outcome->path,
                         outcome->reason ?: "the recording does not give it");
        return;
    }
    struct human value = human_of(outcome)(outcome->value),
                 limit = human_of(outcome)(outcome->limit);
    if (!outcome->passed && strcmp(value.text, limit.text) == 0) {
        value = human_exact(outcome->value);
        limit = human_exact(outcome->limit);
    }
    bool has_baseline = outcome->baseline != TABLE_UNKNOWN;
    report_line(report, 0, outcome->passed ? STYLE_PLAIN : STYLE_BAD,
                "%s  %s is %s%s, %s the limit of %s%s%s", outcome->passed ? "ok  " : "FAIL",
                outcome->path, outcome->estimated ? "~" : "", value.text,
                outcome->passed ? "within" : "over", limit.text,
                has_baseline ? "; the baseline has " : "",
                has_baseline ? human_of(outcome)(outcome->baseline).text : "");
    print_culprits(report, judge, outcome);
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

static void print_text(struct report *report, const struct judge *judge, size_t failures)
{
    ARRAY_FOR_EACH (outcome, &judge->outcomes) {
        if (strcmp(outcome->kind, "coverage") == 0)
            report_paragraph(report, 0, STYLE_BAD, "FAIL  nothing of the %s was checked. %s",
                             outcome->path, outcome->reason);
        else if (strcmp(outcome->kind, "unseen") == 0)
            report_paragraph(report, 0, STYLE_BAD,
                             "FAIL  the %s lacks %s, which ran unrecorded (--ignore-program %s "
                             "accepts that)",
                             outcome->path, outcome->reason, outcome->reason);
        else if (strcmp(outcome->kind, "complete") == 0)
            report_paragraph(report, 0, STYLE_BAD,
                             "FAIL  the %s is incomplete: %s (--allow-incomplete accepts that)",
                             outcome->path, outcome->reason);
        else
            print_outcome(report, judge, outcome);
    }
    size_t count = judge->outcomes.count;
    if (failures)
        report_line(report, 0, STYLE_BAD, "%zu of %zu check%s failed.", failures, count,
                    plural(count));
    else if (count)
        report_line(report, 0, STYLE_GOOD, "%zu check%s passed.", count, plural(count));
    else
        report_line(report, 0, STYLE_PLAIN, "The trace is %s.",
                    analysis_is_whole(judge->profile->analysis) ? "complete"
                                                                : "incomplete, as allowed");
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
        apply_limit(judge, limit);
    if (judge->baseline)
        apply_baseline(judge);
    if (judge->outcomes.count == before)
        analysis_warn(judge->profile->analysis, "No limit was checked: %s.",
                      judge->baseline ? "the baseline has recorded neither heap nor locks"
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
    size_t failures = 0;
    ARRAY_FOR_EACH (outcome, &judge.outcomes) {
        outcome->field = outcome->path;
        failures += !outcome->passed;
    }
    if (report->json)
        json_bool(report->json, "passed", !failures);
    if (report->format == FORMAT_TEXT)
        print_text(report, &judge, failures);
    else
        table_print(report, &(struct table){"checks", outcome_columns, TABLE_ROWS(&judge.outcomes),
                                            .is_main = report->format == FORMAT_CSV,
                                            .details = write_culprits, .context = &judge});
    report_explain(report,
                   "Against a baseline, a total may grow by the tolerance, plus light "
                   "mode's sampling error. Waiting may also grow by a quarter, or by 20 ms, "
                   "since it depends on the scheduler.");
    ARRAY_FREE(&judge.outcomes);
    return !failures;
}
