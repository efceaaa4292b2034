// The `diff` report.
#include <string.h>

#include "tools/model/ordering.h"
#include "tools/report/compare/comparison.h"
#include "tools/report/compare/stable_names.h"
#include "tools/report/stack.h"

enum { TEXT_NAMES = 8, INDENT = 2 };

const struct column change_columns[] = {
    COLUMN(struct change, subject, COLUMN_STRING),
    COLUMN(struct change, name, COLUMN_STRING),
    COLUMN(struct change, metric, COLUMN_STRING),
    COLUMN(struct change, old, COLUMN_COUNT),
    COLUMN(struct change, new, COLUMN_COUNT),
    COLUMN(struct change, change, COLUMN_COUNT_CHANGE),
    COLUMN(struct change, relative, COLUMN_REAL),
    COLUMN(struct change, noise, COLUMN_COUNT),
    COLUMN(struct change, verdict, COLUMN_STRING),
    COLUMN(struct change, significant, COLUMN_BOOL),
    COLUMN(struct change, weight, COLUMN_REAL),
    {0},
};

// "+12.5%", or "new".
static struct human change_percent(const struct change *change)
{
    struct human percent = {""};
    if (change->change && !change->old)
        snprintf(percent.text, sizeof percent.text, "new");
    else if (change->relative >= 9)
        snprintf(percent.text, sizeof percent.text, "x%.24s",
                 human_real(change->relative + 1).text);
    else if (change->change)
        snprintf(percent.text, sizeof percent.text, "%+.1f%%", 100 * change->relative);
    return percent;
}

static bool change_matches(const struct report *report, const struct change *change)
{
    return !*change->name || report_matches(report->options, change->name) ||
           (change->stack && stack_matches(change->analysis, change->stack));
}

static change_list matching(const struct report *report, const change_list *changes)
{
    change_list kept = {0};
    ARRAY_FOR_EACH (change, changes)
        if (change_matches(report, change))
            *ARRAY_ADD(&kept) = *change;
    return kept;
}

static void print_change(struct report *report, const struct change *change, unsigned indent)
{
    enum { METRIC_WIDTH = 30, PERCENT_WIDTH = 10 };
    struct human (*human)(uint64_t) = unit_of(change->metric)->human;
    enum style style = !change->significant ? STYLE_DIM
                       : change->change > 0 ? STYLE_BAD
                                            : STYLE_GOOD;
    report_line(report, indent, style, "%-*s %10s %10s %11s%*s%s", METRIC_WIDTH - (int)indent,
                change->metric, human(change->old).text, human(change->new).text,
                change->change ? human_change(change->change, human).text : "same",
                change->change ? PERCENT_WIDTH : 0, change_percent(change).text,
                change->change && !change->significant ? "  noise" : "");
}

static void print_totals(struct report *report, const change_list *totals)
{
    report_line(report, INDENT, STYLE_DIM, "%-28s %10s %10s %11s", "", "old", "new", "change");
    ARRAY_FOR_EACH (change, totals)
        if (change->old || change->new)
            print_change(report, change, INDENT);
}

// In the order of the tables that describe them.
static int compare_types(const void *first, const void *second)
{
    const struct change *a = first, *b = second;
    return COMPARE(a->type, b->type);
}

static void print_named(struct report *report, change_list *changes, bool shows_noise)
{
    const struct change *first = changes->items;
    report_paragraph(report, INDENT, STYLE_NAME, "%s", first->name);
    stable_name_print_line(report, first->analysis, first->stack, 2 * INDENT);
    ARRAY_SORT(changes, compare_types);
    ARRAY_FOR_EACH (change, changes)
        if (change->significant || shows_noise)
            print_change(report, change, 2 * INDENT);
}

// Each name comes once, at the place of its weightiest change.
static void print_section(struct report *report, const change_list *changes, bool shows_noise)
{
    size_t limit = report_top(report->options, TEXT_NAMES), changed = 0;
    KEYED(change_list) by_name = {0};
    ARRAY_FOR_EACH (change, changes) {
        change_list *own = KEYED_GET(&by_name, hash_bytes(0, change->name, strlen(change->name)));
        *ARRAY_ADD(own) = *change;
    }
    ARRAY_FOR_EACH (own, &by_name) {
        if ((own->items->significant || shows_noise) && changed++ < limit)
            print_named(report, own, shows_noise);
        ARRAY_FREE(own);
    }
    if (changed > limit)
        report_line(report, INDENT, STYLE_DIM, "... and %s more (--top 0 lists all)",
                    human_exact(changed - limit).text);
    if (by_name.count > changed)
        report_line(report, INDENT, STYLE_DIM, "%s%s unchanged or within noise (--all lists them)",
                    human_exact(by_name.count - changed).text, changed ? " more" : "");
    KEYED_FREE(&by_name);
}

static void write_stack(struct report *report, const void *row, void *context)
{
    const struct change *change = row;
    (void)context;
    if (change->stack)
        stack_json(report->json, "stack", change->analysis, change->stack);
}

static void print_trace(struct report *report, const char *side, const struct analysis *analysis)
{
    static const char *const allocators[] = {"other",    "glibc",    "jemalloc",
                                             "tcmalloc", "mimalloc", "unhooked"};
    const struct model *model = analysis->model;
    const char *mode = model->info.mode == MODE_LIGHT ? "light" : "exact";
    enum allocator_kind allocator = ALLOCATOR_OTHER;
    ARRAY_FOR_EACH (process, &model->processes)
        allocator =
            (*process)->selected && (*process)->allocator ? (*process)->allocator : allocator;
    report_line(report, 0, STYLE_PLAIN, "%s  %s, %s to %s, %s mode, %s allocator", side,
                analysis->path, human_time(analysis->from).text, human_time(analysis->to).text,
                mode, allocators[allocator]);
    if (!report->json)
        return;
    json_begin_object(report->json, side);
    json_string(report->json, "path", analysis->path);
    json_number(report->json, "from_ns", analysis->from);
    json_number(report->json, "to_ns", analysis->to);
    json_string(report->json, "mode", mode);
    json_string(report->json, "allocator", allocators[allocator]);
    json_end_object(report->json);
}

static void print_csv(struct report *report, const struct comparison *comparison)
{
    change_list all = {0};
    for (unsigned subject = 0; subject < PROFILE_SUBJECTS; subject++)
        ARRAY_FOR_EACH (change, &comparison->changes[subject])
            if (change_matches(report, change))
                *ARRAY_ADD(&all) = *change;
    table_print(report, &(struct table){"changes", change_columns, TABLE_ROWS(&all),
                                        .is_main = true, .is_filtered = true});
    ARRAY_FREE(&all);
}

static void print_subject(struct report *report, enum profile_subject subject,
                          const change_list *changes, bool shows_noise)
{
    if (report->json) {
        table_print(report,
                    &(struct table){profile_subjects[subject].key, change_columns,
                                    TABLE_ROWS(changes), .is_filtered = true,
                                    .is_main = subject != PROFILE_TOTALS, .details = write_stack});
    } else if (changes->count) {
        report_heading(report, "%s", profile_subjects[subject].title);
        if (subject == PROFILE_TOTALS)
            print_totals(report, changes);
        else
            print_section(report, changes, shows_noise);
    }
}

void comparison_print(struct report *report, const struct comparison *comparison, bool shows_noise)
{
    if (comparison->old->sources != comparison->new->sources)
        analysis_warn(report->analysis,
                      "The two recordings differ in --mode, --only or a hooked allocator, so only "
                      "the figures that both have are compared.");
    print_trace(report, "old", comparison->old->analysis);
    print_trace(report, "new", comparison->new->analysis);
    if (report->format == FORMAT_CSV)
        print_csv(report, comparison);
    for (unsigned subject = 0; report->format != FORMAT_CSV && subject < PROFILE_SUBJECTS;
         subject++) {
        change_list changes = matching(report, &comparison->changes[subject]);
        print_subject(report, subject, &changes, shows_noise);
        ARRAY_FREE(&changes);
    }
    report_explain(
        report,
        "Sites, locks, zones and frames are matched by their names, without lines or addresses. A "
        "difference is noise while it is small, within light mode's sampling error, or for times "
        "within a quarter. That is a rule of thumb from one run of each: compare two runs of the "
        "same build to see what your own noise is. Figures are not scaled by length, so compare "
        "runs or windows that did the same work.");
}
