#include "tools/report/annotations/sample_tables.h"

#include <string.h>

#include "tools/report/stack.h"

enum { TEXT_STACKS = 5, TEXT_KINDS = 8 };

struct sample_row {
    const char *kind, *function;
    bool hardware;
    uint64_t count, weight, total_weight;
    double share, total_share;
    uint32_t stack;
    const struct sample_site *last_site; // Keeps recursion from counting twice.
};

typedef ARRAY(struct sample_row) sample_rows;

#define SAMPLE(member, ...) COLUMN(struct sample_row, member, __VA_ARGS__)
static const struct column kind_columns[] = {
    SAMPLE(kind, COLUMN_STRING, "kind"),
    SAMPLE(hardware, COLUMN_BOOL, "hardware", .hide_empty = true),
    SAMPLE(count, COLUMN_COUNT, "samples"),
    SAMPLE(weight, COLUMN_COUNT, "weight"),
    {0},
};

const struct column sample_function_columns[] = {
    SAMPLE(kind, COLUMN_STRING),
    SAMPLE(hardware, COLUMN_BOOL),
    SAMPLE(share, COLUMN_SHARE, "self"),
    SAMPLE(total_share, COLUMN_SHARE, "total"),
    SAMPLE(count, COLUMN_COUNT, "samples"),
    SAMPLE(weight, COLUMN_COUNT, "weight"),
    SAMPLE(total_weight, COLUMN_COUNT),
    SAMPLE(function, COLUMN_STRING, "function"),
    {0},
};

static const struct column stack_columns[] = {
    SAMPLE(kind, COLUMN_STRING),
    SAMPLE(hardware, COLUMN_BOOL),
    SAMPLE(share, COLUMN_SHARE, "share"),
    SAMPLE(count, COLUMN_COUNT, "samples"),
    SAMPLE(weight, COLUMN_COUNT, "weight"),
    SAMPLE(stack, COLUMN_STACK, "stack"),
    {0},
};

static struct sample_row row_of_kind(const struct catalog *catalog, const struct sample_kind *kind)
{
    return (struct sample_row){.kind = samples_kind_name(catalog, kind),
                               .hardware = kind->hardware};
}

static void add_stacks(struct analysis *analysis, const struct sample_kind *kind, sample_rows *rows)
{
    ARRAY_FOR_EACH (site, &kind->sites) {
        struct sample_row *row = ARRAY_ADD(rows);
        *row = row_of_kind(analysis->catalog, kind);
        row->count = site->count;
        row->weight = site->weight;
        row->share = (double)site->weight / (double)(kind->weight ?: 1);
        row->stack = site->stack;
    }
}

static void add_functions(struct analysis *analysis, const struct sample_kind *kind,
                          sample_rows *rows)
{
    KEYED(struct sample_row) functions = {0};
    ARRAY_FOR_EACH (site, &kind->sites) {
        const struct symbol_stack *stack = stack_resolve(analysis, site->stack);
        for (size_t depth = 0; depth < GREATER(stack->frames.count, 1); depth++) {
            const char *label =
                stack->frames.count ? stack->frames.items[depth]->label : "[no stack]";
            struct sample_row *row = KEYED_GET(&functions, (uintptr_t)label);
            if (!row->function)
                *row = row_of_kind(analysis->catalog, kind);
            row->function = label;
            row->count += depth ? 0 : site->count;
            row->weight += depth ? 0 : site->weight;
            row->total_weight += row->last_site == site ? 0 : site->weight;
            row->last_site = site;
        }
    }
    ARRAY_FOR_EACH (row, &functions) {
        row->share = (double)row->weight / (double)(kind->weight ?: 1);
        row->total_share = (double)row->total_weight / (double)(kind->weight ?: 1);
        *ARRAY_ADD(rows) = *row;
    }
    KEYED_FREE(&functions);
}

// Prints the rows, and empties both lists.
static void print_rows(struct report *report, const char *kind, sample_rows *functions,
                       sample_rows *stacks)
{
    report_heading(report, "Functions, by '%s'", kind);
    table_print(report, &(struct table){"functions", sample_function_columns, TABLE_ROWS(functions),
                                        .sort = "share", .is_main = true});
    report_heading(report, "Stacks, by '%s'", kind);
    table_print(report, &(struct table){"stacks", stack_columns, TABLE_ROWS(stacks),
                                        .sort = "share", .is_main = true, .top = TEXT_STACKS});
    ARRAY_FREE(functions);
    ARRAY_FREE(stacks);
}

static bool is_wanted(const struct catalog *catalog, const struct sample_kind *kind,
                      const char *only_kind)
{
    return !only_kind || strcmp(only_kind, samples_kind_name(catalog, kind)) == 0;
}

static void print_kinds(struct report *report, const sample_kind_list *kinds, const char *only_kind)
{
    const struct catalog *catalog = report->analysis->catalog;
    sample_rows rows = {0};
    ARRAY_FOR_EACH (kind, kinds)
        if (is_wanted(catalog, kind, only_kind))
            *ARRAY_ADD(&rows) =
                (struct sample_row){samples_kind_name(catalog, kind), NULL, kind->hardware,
                                    kind->count, .weight = kind->weight};
    if (rows.count)
        report_heading(report, "Samples");
    else if (kinds->count)
        analysis_warn(report->analysis,
                      "No samples are of the kind '%s'; leave out --kind to see "
                      "those that there are.",
                      only_kind);
    else
        report_no_events(report, "samples", "holdup_sample(\"kind\", weight)");
    report_explain(
        report,
        "holdup takes no samples itself: their rate and the unit of their weight are the "
        "program's. Shares are of the kind's weight. 'self' counts the samples taken in a "
        "function, and 'total' those taken in it or in what it called. The timespan and --thread "
        "apply to the sample's own time and thread; --zone applies to where that thread was when "
        "the sample was handed in. 'holdup flame --metric samples' draws them.");
    table_print(report, &(struct table){"kinds", kind_columns, TABLE_ROWS(&rows)});
    ARRAY_FREE(&rows);
}

void sample_tables_print(struct report *report, const sample_kind_list *kinds,
                         const char *only_kind)
{
    struct analysis *analysis = report->analysis;
    sample_rows functions = {0}, stacks = {0};
    size_t shown = 0;
    print_kinds(report, kinds, only_kind);
    ARRAY_FOR_EACH (kind, kinds) {
        if (!is_wanted(analysis->catalog, kind, only_kind) ||
            (report->format == FORMAT_TEXT && shown++ >= TEXT_KINDS))
            continue;
        add_functions(analysis, kind, &functions);
        add_stacks(analysis, kind, &stacks);
        if (report->format == FORMAT_TEXT)
            print_rows(report, samples_kind_name(analysis->catalog, kind), &functions, &stacks);
    }
    if (report->format != FORMAT_TEXT)
        print_rows(report, "", &functions, &stacks);
    if (shown > TEXT_KINDS)
        report_heading(report, "Choose any of the other kinds with --kind.");
}
