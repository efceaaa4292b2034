// The report of `holdup waits`, and its section of the summary.
#include "tools/report/locks/cycles.h"
#include "tools/report/stack.h"
#include "tools/report/waits/rows.h"
#include "tools/text/units.h"

enum { DETAILED_ROWS = 3, TEXT_WAKERS = 3, INDENT = 2, STACK_DEPTH = 4 };

const struct column wait_columns[] = {
    COLUMN(struct wait_row, wait_ns, COLUMN_TIME, "waited"),
    COLUMN(struct wait_row, count, COLUMN_COUNT, "waits"),
    COLUMN(struct wait_row, longest_ns, COLUMN_TIME, "longest", .optional = true),
    COLUMN(struct wait_row, unfinished, COLUMN_COUNT, "open", .hide_empty = true),
    COLUMN(struct wait_row, estimate, COLUMN_BOOL, "estimate", .hide_empty = true),
    COLUMN(struct wait_row, kind, COLUMN_STRING, "kind"),
    COLUMN(struct wait_row, stack, COLUMN_STACK, "waiter"),
    COLUMN(struct wait_row, object, COLUMN_STRING),
    COLUMN(struct wait_row, idle, COLUMN_BOOL),
    COLUMN(struct wait_row, why, COLUMN_STRING),
    COLUMN(struct wait_row, timeouts, COLUMN_COUNT),
    COLUMN(struct wait_row, unfinished_ns, COLUMN_TIME),
    {0},
};

static const struct column waker_columns[] = {
    COLUMN(struct waker_row, wait_ns, COLUMN_TIME, "ended"),
    COLUMN(struct waker_row, count, COLUMN_COUNT, "waits"),
    COLUMN(struct waker_row, stack, COLUMN_STACK, "waker"),
    {0},
};

struct wait_totals {
    uint64_t stalls, stall_ns, idle_waits, idle_ns;
};

static const struct column total_columns[] = {
    COLUMN(struct wait_totals, stalls, COLUMN_COUNT, "stalls"),
    COLUMN(struct wait_totals, stall_ns, COLUMN_TIME, "stalled"),
    COLUMN(struct wait_totals, idle_waits, COLUMN_COUNT, "idle waits"),
    COLUMN(struct wait_totals, idle_ns, COLUMN_TIME, "idle"),
    {0},
};

static struct wait_totals totals_of(const wait_rows *rows)
{
    struct wait_totals totals = {0};
    ARRAY_FOR_EACH (row, rows) {
        *(row->idle ? &totals.idle_waits : &totals.stalls) += row->count;
        *(row->idle ? &totals.idle_ns : &totals.stall_ns) += row->wait_ns;
    }
    return totals;
}

static void print_root(struct report *report, const void *row, void *context)
{
    const struct waker_row *waker = row;
    const char *outer = report->json ? NULL : stack_outer_site(report->analysis, waker->root);
    (void)context;
    if (report->json)
        stack_json(report->json, "root_stack", report->analysis, waker->root);
    else if (waker->root)
        report_paragraph(report, INDENT + 4, STYLE_WARNING, "which had itself waited behind %s%s%s",
                         stack_site(report->analysis, waker->root), outer ? " < " : "",
                         outer ?: "");
}

static void print_wakers(struct report *report, const void *row, void *context)
{
    (void)context;
    table_print(report, &(struct table){"wakers", waker_columns,
                                        TABLE_ROWS(&((const struct wait_row *)row)->wakers),
                                        .top = TEXT_WAKERS, .indent = INDENT,
                                        .if_empty = "No waker was seen.", .details = print_root});
}

static void print_details(struct report *report, const struct wait_row *row)
{
    report_heading(report, "%s (%s)", row->object, row->kind);
    report_paragraph(report, INDENT, STYLE_PLAIN, "%s%s in %s wait%s. %s%s.",
                     row->estimate ? "About " : "", human_time(row->wait_ns).text,
                     human_count(row->count).text, plural(row->count),
                     row->idle ? "Idle" : "Not idle: ", row->why ?: "");
    if (row->timeouts)
        report_line(report, INDENT, STYLE_PLAIN, "%s timed out.", human_count(row->timeouts).text);
    if (row->unfinished)
        report_line(report, INDENT, row->idle ? STYLE_PLAIN : STYLE_BAD,
                    "%s never ended, after %s in all.", human_count(row->unfinished).text,
                    human_time(row->unfinished_ns).text);
    stack_print(report, row->stack, INDENT + 2, STACK_DEPTH);
    report_blank_line(report);
    print_wakers(report, row, NULL);
}

static void note_shown(struct report *report, const void *row, void *shown)
{
    (void)report;
    *ARRAY_ADD((wait_rows *)shown) = *(const struct wait_row *)row;
}

// Details between the rows would break up the table, so they follow it.
static void print_text(struct report *report, const wait_rows *rows, bool idle)
{
    wait_rows chosen = {0}, shown = {0};
    ARRAY_FOR_EACH (row, rows)
        if (row->idle == idle)
            *ARRAY_ADD(&chosen) = *row;
    report_heading(report, idle ? "Idle" : "Stalls");
    table_print(report,
                &(struct table){"waits", wait_columns, TABLE_ROWS(&chosen), .is_main = true,
                                .is_filtered = true, .indent = INDENT, .stack_depth = 1,
                                .if_empty = "None.", .details = note_shown, .context = &shown});
    size_t count = report->options->has_top ? shown.count : LESSER(shown.count, DETAILED_ROWS);
    for (size_t index = 0; index < count; index++)
        print_details(report, &shown.items[index]);
    ARRAY_FREE(&chosen);
    ARRAY_FREE(&shown);
}

static void print_totals(struct report *report, const wait_rows *rows, const char *name)
{
    struct wait_totals totals = totals_of(rows);
    report_heading(report, "Waits");
    if (!(report->analysis->model->info.recorded & RECORD_WAITS))
        report_paragraph(report, INDENT, STYLE_DIM,
                         "Conditions, semaphores and futexes were not recorded.");
    table_print_record(report, name, total_columns, &totals);
    report_explain(
        report, "A stall is a wait in the middle of a piece of work, as every wait for a lock "
                "is. A wait counts as idle unless its behaviour, its stack or a zone says "
                "otherwise, so a stall may hide among the idle ones. Times add up over threads.");
}

void wait_totals_print(struct report *report, const struct lock_rows *locks)
{
    wait_rows rows = wait_rows_create(locks, true);
    if (report->json || report->analysis->model->info.recorded & RECORD_WAITS)
        print_totals(report, &rows, "waits");
    wait_rows_free(&rows);
}

void wait_report_print(struct report *report, const struct lock_rows *locks, bool each_stack)
{
    wait_rows rows = wait_rows_create(locks, report->format == FORMAT_TEXT && !each_stack);
    if (report->format != FORMAT_CSV)
        lock_deadlocks_print(report, locks);
    print_totals(report, &rows, "totals");
    if (report->format == FORMAT_TEXT) {
        print_text(report, &rows, false);
        print_text(report, &rows, true);
    } else {
        table_print(report,
                    &(struct table){"waits", wait_columns, TABLE_ROWS(&rows), .is_main = true,
                                    .is_filtered = true, .details = print_wakers});
    }
    wait_rows_free(&rows);
}
