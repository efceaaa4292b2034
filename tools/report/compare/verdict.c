#include "tools/report/compare/verdict.h"

#include "tools/model/ordering.h"
#include "tools/report/compare/stable_names.h"

enum { BLAMED = 3, INDENT = 6, AMOUNT_WIDTH = 10 };

struct culprit {
    const char *name;
    uint64_t value; // Its part of the figure, or its growth since the baseline.
    uint32_t stack;
};

typedef ARRAY(struct culprit) culprit_list;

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
    if (outcome->passed || outcome->measure)
        return culprits;
    ARRAY_FOR_EACH (finding, &judge->profile->summary->findings.list)
        if (counts_finding(outcome->field, finding))
            *ARRAY_ADD(&culprits) = (struct culprit){finding->text, 1, finding->stack};
    ARRAY_FOR_EACH (measure, &judge->profile->measures) {
        if (!is_part_of(outcome->field, measure))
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
    const struct unit *unit = unit_of(outcome->field);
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
        report_paragraph(report, 0, STYLE_BAD, "FAIL  %s is unknown: %s", outcome->field,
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
    report_paragraph(report, 0, outcome->passed ? STYLE_PLAIN : STYLE_BAD,
                     "%s  %s is %s%s, %s the limit of %s%s%s", outcome->passed ? "ok  " : "FAIL",
                     outcome->field, outcome->estimated ? "~" : "", value.text,
                     outcome->passed ? "within" : "over", limit.text,
                     has_baseline ? "; the baseline has " : "",
                     has_baseline ? human_of(outcome)(outcome->baseline).text : "");
    if (outcome->measure && !outcome->passed)
        stable_name_print_line(report, report->analysis, outcome->measure->stack, INDENT);
    print_culprits(report, judge, outcome);
}

static void print_text(struct report *report, const struct judge *judge, size_t failures)
{
    ARRAY_FOR_EACH (outcome, &judge->outcomes) {
        if (strcmp(outcome->kind, "coverage") == 0)
            report_paragraph(report, 0, STYLE_BAD, "FAIL  nothing of the %s was checked. %s",
                             outcome->field, outcome->reason);
        else if (strcmp(outcome->kind, "unseen") == 0)
            report_paragraph(report, 0, STYLE_BAD,
                             "FAIL  the %s lacks %s, which ran unrecorded (--ignore-program %s "
                             "accepts that)",
                             outcome->field, outcome->reason, outcome->reason);
        else if (strcmp(outcome->kind, "complete") == 0)
            report_paragraph(report, 0, STYLE_BAD,
                             "FAIL  the %s is incomplete: %s (--allow-incomplete accepts that)",
                             outcome->field, outcome->reason);
        // There may be thousands of sites and zones.
        else if (!(outcome->passed && outcome->measure && outcome->baseline != TABLE_UNKNOWN))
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

bool verdict_print(struct report *report, struct judge *judge)
{
    size_t failures = 0;
    ARRAY_FOR_EACH (outcome, &judge->outcomes)
        failures += !outcome->passed;
    if (report->json)
        json_bool(report->json, "passed", !failures);
    if (report->format == FORMAT_TEXT)
        print_text(report, judge, failures);
    else
        table_print(report, &(struct table){"checks", outcome_columns, TABLE_ROWS(&judge->outcomes),
                                            .is_main = report->format == FORMAT_CSV,
                                            .details = write_culprits, .context = judge});
    report_explain(
        report,
        "Against a baseline, a figure may grow by the tolerance, plus light mode's sampling error. "
        "Times and resident memory may also grow by what `holdup diff` takes for noise.");
    return !failures;
}
