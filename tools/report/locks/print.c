#include "tools/report/locks/print.h"

#include "tools/report/locks/cycles.h"
#include "tools/report/stack.h"
#include "tools/text/units.h"

enum { DETAILED_LOCKS = 3, TEXT_USES = 3, USE_INDENT = 2 };

#define SHOWN(type, member, ...)                                                     \
    {                                                                                \
#member, offsetof(type, shown.member), sizeof(uint64_t), .kind = __VA_ARGS__ \
    }

const struct column lock_columns[] = {
    SHOWN(struct lock_row, wait_ns, COLUMN_TIME, "wait"),
    SHOWN(struct lock_row, contended, COLUMN_COUNT, "waits"),
    SHOWN(struct lock_row, acquisitions, COLUMN_COUNT, "acquired", .hide_empty = true),
    SHOWN(struct lock_row, hold_ns, COLUMN_TIME, "held", .hide_empty = true),
    COLUMN(struct lock_row, instances, COLUMN_COUNT, "locks", .optional = true),
    COLUMN(struct lock_row, name, COLUMN_STRING, "lock"),
    COLUMN(struct lock_row, kind, COLUMN_STRING),
    COLUMN(struct lock_row, origin, COLUMN_STRING),
    SHOWN(struct lock_row, blocked_ns, COLUMN_TIME),
    SHOWN(struct lock_row, handoff_ns, COLUMN_TIME),
    SHOWN(struct lock_row, timeouts, COLUMN_COUNT),
    COLUMN(struct lock_row, wait_p50_ns, COLUMN_TIME),
    COLUMN(struct lock_row, wait_p99_ns, COLUMN_TIME),
    SHOWN(struct lock_row, longest_wait_ns, COLUMN_TIME),
    COLUMN(struct lock_row, hold_p50_ns, COLUMN_TIME),
    COLUMN(struct lock_row, hold_p99_ns, COLUMN_TIME),
    SHOWN(struct lock_row, longest_hold_ns, COLUMN_TIME),
    SHOWN(struct lock_row, condition_waits, COLUMN_COUNT),
    SHOWN(struct lock_row, condition_wait_ns, COLUMN_TIME),
    SHOWN(struct lock_row, allocations, COLUMN_COUNT),
    SHOWN(struct lock_row, allocated_bytes, COLUMN_BYTES),
    {0},
};

// Each begins with the lock's name, which a table beneath that lock leaves out.
const struct column lock_holder_columns[] = {
    COLUMN(struct lock_use, lock, COLUMN_STRING, "lock"),
    SHOWN(struct lock_use, blocked_ns, COLUMN_TIME, "blocked", .hide_empty = true),
    COLUMN(struct lock_use, share, COLUMN_SHARE, "share", .hide_empty = true),
    COLUMN(struct lock_use, count, COLUMN_COUNT, "holds"),
    SHOWN(struct lock_use, hold_ns, COLUMN_TIME, "held", .hide_empty = true),
    SHOWN(struct lock_use, allocations, COLUMN_COUNT, "allocs", .hide_empty = true),
    SHOWN(struct lock_use, allocated_bytes, COLUMN_BYTES),
    SHOWN(struct lock_use, longest_hold_ns, COLUMN_TIME),
    SHOWN(struct lock_use, blocking_holds, COLUMN_COUNT),
    COLUMN(struct lock_use, mark, COLUMN_STRING, "mark", .hide_empty = true),
    COLUMN(struct lock_use, stack, COLUMN_STACK, "holder"),
    {0},
};

const struct column lock_waiter_columns[] = {
    COLUMN(struct lock_use, lock, COLUMN_STRING, "lock"),
    SHOWN(struct lock_use, wait_ns, COLUMN_TIME, "waited"),
    COLUMN(struct lock_use, share, COLUMN_SHARE, "share", .hide_empty = true),
    COLUMN(struct lock_use, count, COLUMN_COUNT, "waits"),
    SHOWN(struct lock_use, timeouts, COLUMN_COUNT, "gave up", .hide_empty = true),
    SHOWN(struct lock_use, longest_wait_ns, COLUMN_TIME, "longest", .optional = true),
    COLUMN(struct lock_use, stack, COLUMN_STACK, "waiter"),
    {0},
};

static const struct column condition_columns[] = {
    COLUMN(struct lock_use, count, COLUMN_COUNT),
    SHOWN(struct lock_use, condition_wait_ns, COLUMN_TIME),
    COLUMN(struct lock_use, stack, COLUMN_STACK),
    {0},
};

struct printer {
    const struct lock_rows *rows;
    struct lock_report_options options;
    ARRAY(const struct lock_row *) shown;
};

static void print_holder_details(struct report *report, const void *row, void *context)
{
    const struct lock_use *use = row;
    (void)context;
    if (report->json)
        stack_json(report->json, "allocation_stack", report->analysis, use->allocation_stack);
    else if (use->allocation_stack && use->counts.allocations)
        report_paragraph(report, USE_INDENT + 4, STYLE_DIM, "allocated %s while holding, as in %s",
                         human_bytes(use->counts.allocated_bytes).text,
                         stack_site(report->analysis, use->allocation_stack));
}

static void print_uses(struct report *report, const struct printer *printer, const lock_uses *uses,
                       struct table table)
{
    bool is_merged = report->format == FORMAT_TEXT && !printer->options.each_stack;
    lock_uses merged = is_merged ? lock_uses_by_caller(report->analysis, uses) : (lock_uses){0};
    table.rows = is_merged ? merged.items : uses->items;
    table.row_count = is_merged ? merged.count : uses->count;
    table.row_size = sizeof *uses->items;
    table.top = TEXT_USES;
    table.indent = USE_INDENT;
    table_print(report, &table);
    ARRAY_FREE(&merged);
}

static void print_holders_and_waiters(struct report *report, const struct printer *printer,
                                      const struct lock_row *row)
{
    print_uses(report, printer, &row->holders,
               (struct table){"holders", lock_holder_columns + 1, .details = print_holder_details});
    if (row->waiters.count)
        report_blank_line(report);
    print_uses(report, printer, &row->waiters,
               (struct table){.name = "waiters", .columns = lock_waiter_columns + 1});
}

// Text only notes the row, since details between the rows would break up the table.
static void take_row(struct report *report, const void *lock, void *context)
{
    struct printer *printer = context;
    const struct lock_row *row = lock;
    *ARRAY_ADD(&printer->shown) = row;
    if (!report->json)
        return;
    stack_json(report->json, "stack", report->analysis, row->stack);
    print_holders_and_waiters(report, printer, row);
    print_uses(report, printer, &row->condition_waiters,
               (struct table){.name = "condition_waiters", .columns = condition_columns});
}

static void print_spread(struct report *report, const char *title, uint64_t median, uint64_t p99,
                         uint64_t longest)
{
    if (median != TABLE_UNKNOWN)
        report_line(report, USE_INDENT, STYLE_PLAIN, "%s  median %s, 99%% %s, longest %s", title,
                    human_time(median).text, human_time(p99).text, human_time(longest).text);
}

static void print_lock(struct report *report, const struct printer *printer,
                       const struct lock_row *row)
{
    const struct lock_counts *counts = &row->counts;
    if (row->instances > 1)
        report_heading(report, "%s (%s, %s locks)", row->name, row->kind,
                       human_count(row->instances).text);
    else
        report_heading(report, "%s (%s)", row->name, row->kind);
    if (row->stack)
        stack_print_callers(report, row->stack, USE_INDENT + 2, 3);
    print_spread(report, "Waits", row->wait_p50_ns, row->wait_p99_ns, counts->longest_wait_ns);
    print_spread(report, "Holds", row->hold_p50_ns, row->hold_p99_ns, counts->longest_hold_ns);
    if (counts->wait_ns)
        report_line(report, USE_INDENT, STYLE_PLAIN,
                    "Of %s of waiting, %s was behind holders and %s was hand-off",
                    human_time(counts->wait_ns).text, human_time(counts->blocked_ns).text,
                    human_time(counts->handoff_ns).text);
    if (counts->condition_waits)
        report_line(report, USE_INDENT, STYLE_PLAIN, "Apart from that, %s condition wait%s took %s",
                    human_count(counts->condition_waits).text, plural(counts->condition_waits),
                    human_time(counts->condition_wait_ns).text);
    report_blank_line(report);
    print_holders_and_waiters(report, printer, row);
}

// Unasked, only the locks that matter get a section.
static void print_details(struct report *report, const struct printer *printer)
{
    const struct report_options *options = report->options;
    bool is_asked = options->has_top || options->match || options->sort;
    uint64_t least_wait = printer->rows->totals.wait_ns / 100;
    size_t count = options->has_top ? printer->shown.count
                                    : LESSER(printer->shown.count, (size_t)DETAILED_LOCKS);
    for (size_t index = 0; index < count; index++)
        if (is_asked || index == 0 || printer->shown.items[index]->counts.wait_ns > least_wait)
            print_lock(report, printer, printer->shown.items[index]);
    if (count)
        report_explain(
            report,
            "`blocked` is the time that other threads waited behind a holder's holds: ten waiters "
            "for 1 ms make 10 ms, and readers share it evenly. A holder's stack is where it took "
            "the lock, or in light mode where it released it. Hand-off is waiting while nobody "
            "held the lock, mostly for the waiter to be woken and scheduled. Times are by the "
            "wall clock, so a hold includes any time that its thread was off the CPU.");
}

static const char *why_empty(const struct analysis *analysis)
{
    if (!(analysis->model->info.recorded & RECORD_LOCKS))
        return "Locks were not recorded; see --only.";
    if (analysis->options.match)
        return "Nothing passes --match.";
    if (analysis->model->info.mode == MODE_LIGHT)
        return "No thread waited for a lock.";
    return "No lock was taken. One that is built on a futex or a semaphore is seen only once a "
           "thread has slept on it.";
}

static void print_locks(struct report *report, struct printer *printer)
{
    ARRAY(struct lock_row) matching = {0};
    ARRAY_FOR_EACH (row, &printer->rows->list)
        if (row->matches)
            *ARRAY_ADD(&matching) = *row;
    table_print(report, &(struct table){"locks", lock_columns, TABLE_ROWS(&matching),
                                        .is_main = true, .is_filtered = true, .indent = 2,
                                        .if_empty = why_empty(report->analysis),
                                        .details = take_row, .context = printer});
    report_explain(report, "A row is the locks of one origin, such as a striped table. `wait` adds "
                           "up all threads, so it can exceed the trace's length. A condition wait "
                           "is neither a wait nor a hold.");
    if (report->format == FORMAT_TEXT)
        print_details(report, printer);
    ARRAY_FREE(&matching);
}

static void print_all_uses(struct report *report, const struct printer *printer, bool of_holders)
{
    lock_uses all = {0};
    bool is_merged = report->format == FORMAT_TEXT && !printer->options.each_stack;
    ARRAY_FOR_EACH (row, &printer->rows->list) {
        const lock_uses *uses = of_holders ? &row->holders : &row->waiters;
        lock_uses merged = is_merged ? lock_uses_by_caller(report->analysis, uses) : (lock_uses){0};
        ARRAY_FOR_EACH (use, is_merged ? &merged : uses)
            *ARRAY_ADD(&all) = *use;
        ARRAY_FREE(&merged);
    }
    table_print(report, &(struct table){of_holders ? "holders" : "waiters",
                                        of_holders ? lock_holder_columns : lock_waiter_columns,
                                        TABLE_ROWS(&all), .is_main = true, .indent = 2,
                                        .sort = of_holders ? "blocked_ns" : "wait_ns",
                                        .if_empty = "None."});
    ARRAY_FREE(&all);
}

static void print_totals(struct report *report, const struct lock_rows *rows)
{
    static const struct column columns[] = {
        SHOWN(struct lock_rows, acquisitions, COLUMN_COUNT),
        SHOWN(struct lock_rows, contended, COLUMN_COUNT),
        SHOWN(struct lock_rows, wait_ns, COLUMN_TIME),
        SHOWN(struct lock_rows, hold_ns, COLUMN_TIME),
        SHOWN(struct lock_rows, blocked_ns, COLUMN_TIME),
        SHOWN(struct lock_rows, handoff_ns, COLUMN_TIME),
        SHOWN(struct lock_rows, condition_wait_ns, COLUMN_TIME),
        {0},
    };
    const struct lock_counts *totals = &rows->totals;
    const struct analysis *analysis = report->analysis;
    struct human length = human_time(analysis->to - analysis->from);
    report_heading(report, "Locks");
    if (rows->list.count)
        lock_scope_print(report);
    else if (!report->json && !(analysis->model->info.recorded & RECORD_LOCKS))
        return;
    if (report->json) {
        table_print_record(report, "totals", columns, rows);
        lock_bounds_print(report);
        json_number(report->json, "unmatched_releases", rows->locks->unmatched_releases);
        json_number(report->json, "foreign_releases", rows->locks->foreign_releases);
        json_number(report->json, "overtaken_holds", rows->locks->overtaken_holds);
    } else if (analysis->model->info.mode == MODE_LIGHT) {
        report_paragraph(report, 2, STYLE_PLAIN,
                         "%s wait%s took %s, in %s. Light mode sees only waits and who caused "
                         "them: acquisitions, holds and the lock order are unknown.",
                         human_count(totals->contended).text, plural(totals->contended),
                         human_time(totals->wait_ns).text, length.text);
    } else if (totals->acquisitions && !totals->contended) {
        report_paragraph(report, 2, STYLE_PLAIN, "%s acquisition%s in %s, and none had to wait.",
                         human_count(totals->acquisitions).text, plural(totals->acquisitions),
                         length.text);
    } else if (totals->wait_ns || totals->contended) {
        report_paragraph(report, 2, STYLE_PLAIN, "%s acquisition%s in %s; %s wait%s took %s.",
                         human_count(totals->acquisitions).text, plural(totals->acquisitions),
                         length.text, human_count(totals->contended).text,
                         plural(totals->contended), human_time(totals->wait_ns).text);
    }
}

static void print_oddity(struct report *report, uint64_t count, const char *noun, const char *rest)
{
    if (count)
        report_paragraph(report, 2, STYLE_DIM, "%s %s%s %s", human_count(count).text, noun,
                         plural(count), rest);
}

void lock_report_print(struct report *report, const struct lock_rows *rows,
                       const struct lock_report_options *options)
{
    struct printer printer = {.rows = rows};
    if (options)
        printer.options = *options;
    lock_order_warn(rows);
    lock_deadlocks_print(report, rows);
    print_totals(report, rows);
    print_oddity(report, rows->locks->unmatched_releases, "unlock",
                 "of a lock taken before the recording or before a fork.");
    print_oddity(report, rows->locks->foreign_releases, "unlock",
                 "by a thread other than the holder.");
    print_oddity(report, rows->locks->overtaken_holds, "hold",
                 "ended without an unlock, as when a robust mutex's owner dies.");
    if (rows->list.count)
        report_blank_line(report);
    if (printer.options.view != LOCK_VIEW_LOCKS)
        print_all_uses(report, &printer, printer.options.view == LOCK_VIEW_HOLDERS);
    if (printer.options.view == LOCK_VIEW_LOCKS || report->json)
        print_locks(report, &printer);
    lock_order_cycles_print(report, rows);
    ARRAY_FREE(&printer.shown);
}
