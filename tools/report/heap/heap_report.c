#include "tools/report/heap/heap_report.h"

#include "tools/report/heap/sections.h"
#include "tools/report/stack.h"
#include "tools/text/units.h"

enum { ERROR_STACK_DEPTH = 5 };

struct pool_row {
    const char *name;
    struct heap_figures figures;
    uint64_t peak_time_ns, unknown_frees, missed_frees;
};

#define POOL(...) COLUMN(struct pool_row, __VA_ARGS__)
#define POOL_FIGURE(...) FIGURE(struct pool_row, __VA_ARGS__)

// The totals of malloc have these too, but for the name.
static const struct column pool_columns[] = {
    POOL(name, COLUMN_STRING, "pool"),
    POOL_FIGURE(allocations, COLUMN_COUNT, "allocs"),
    POOL_FIGURE(frees, COLUMN_COUNT, "frees"),
    POOL_FIGURE(allocated_bytes, COLUMN_BYTES, "bytes"),
    POOL_FIGURE(temporary_allocations, COLUMN_COUNT, "temporary", .optional = true),
    POOL_FIGURE(peak_bytes, COLUMN_BYTES, "peak"),
    POOL(peak_time_ns, COLUMN_TIME),
    POOL_FIGURE(leaked_allocations, COLUMN_COUNT),
    POOL_FIGURE(leaked_bytes, COLUMN_BYTES, "leaked"),
    POOL_FIGURE(suppressed_allocations, COLUMN_COUNT),
    POOL_FIGURE(suppressed_bytes, COLUMN_BYTES),
    POOL_FIGURE(initial_bytes, COLUMN_BYTES),
    POOL_FIGURE(reallocations, COLUMN_COUNT),
    POOL(unknown_frees, COLUMN_COUNT, "unknown frees", .hide_empty = true),
    POOL(missed_frees, COLUMN_COUNT, "missed frees", .hide_empty = true),
    POOL_FIGURE(allocations_error, COLUMN_COUNT),
    POOL_FIGURE(allocated_bytes_error, COLUMN_BYTES),
    POOL_FIGURE(peak_bytes_error, COLUMN_BYTES),
    POOL_FIGURE(leaked_bytes_error, COLUMN_BYTES),
    POOL_FIGURE(unreachable_bytes, COLUMN_BYTES),
    POOL_FIGURE(unreachable_allocations, COLUMN_COUNT),
    {0},
};

static struct pool_row pool_row_of(struct analysis *analysis, uint32_t index)
{
    const struct heap_pool *pool = &heap_results(analysis)->pools.items[index];
    struct heap_figures figures = pool->figures;
    figures.unreachable_allocations = figures.unreachable_bytes = TABLE_UNKNOWN; // Never checked.
    return (struct pool_row){heap_pool_name(analysis, index), figures, pool->peak_time,
                             pool->unknown_frees, pool->missed_frees};
}

struct amount {
    char text[2 * sizeof(struct human) + 8];
};

static struct amount amount_of(const struct report *report, struct human (*unit)(uint64_t),
                               uint64_t value, uint64_t error)
{
    struct amount amount;
    snprintf(amount.text, sizeof amount.text, "%s%s%s%s", report->analysis->estimated ? "~" : "",
             unit(value).text, error ? " +/- " : "", error ? unit(error).text : "");
    return amount;
}

static const struct column leak_check_columns[] = {
    COLUMN(struct leak_totals, checks, COLUMN_COUNT),
    COLUMN(struct leak_totals, partial_checks, COLUMN_COUNT),
    COLUMN(struct leak_totals, longest_pause_ns, COLUMN_TIME),
    COLUMN(struct leak_totals, checked_blocks, COLUMN_COUNT),
    COLUMN(struct leak_totals, checked_bytes, COLUMN_BYTES),
    {0},
};

static void print_leak_checks(struct report *report, const struct heap_figures *all)
{
    const struct leak_totals *totals = &heap_leaks(report->analysis)->totals;
    if (totals->checks)
        report_line(report, 2, STYLE_PLAIN,
                    "Lost       %s in %s block%s, by %s leak check%s with a pause of up to %s",
                    human_bytes(all->unreachable_bytes).text,
                    human_exact(all->unreachable_allocations).text,
                    plural(all->unreachable_allocations), human_exact(totals->checks).text,
                    plural(totals->checks), human_time(totals->longest_pause_ns).text);
    if (totals->partial_checks)
        report_paragraph(report, 13, STYLE_DIM,
                         "More may be lost: %s of them met blocks from before a fork or the start, "
                         "or in the middle of a realloc, and took the rest of the heap for roots.",
                         human_exact(totals->partial_checks).text);
}

static void print_totals_text(struct report *report, const struct pool_row *totals)
{
    const struct heap_figures *all = &totals->figures;
    struct human (*count)(uint64_t) = report->analysis->estimated ? human_count : human_exact;
    double temporary = (double)all->temporary_allocations / (double)GREATER(all->allocations, 1);
    report_line(
        report, 2, STYLE_PLAIN, "Allocated  %s in %s block%s, %s of them temporary",
        amount_of(report, human_bytes, all->allocated_bytes, all->allocated_bytes_error).text,
        amount_of(report, count, all->allocations, all->allocations_error).text,
        plural(all->allocations), human_percent(temporary).text);
    report_line(report, 2, STYLE_PLAIN, "Peak       %s, at %s",
                amount_of(report, human_bytes, all->peak_bytes, all->peak_bytes_error).text,
                human_time(totals->peak_time_ns).text);
    report_line(report, 2, STYLE_PLAIN, "Leaked     %s in %s block%s",
                amount_of(report, human_bytes, all->leaked_bytes, all->leaked_bytes_error).text,
                amount_of(report, count, all->leaked_allocations, 0).text,
                plural(all->leaked_allocations));
    print_leak_checks(report, all);
    if (all->initial_bytes)
        report_line(report, 2, STYLE_DIM, "Before     %s were live when the window began",
                    human_bytes(all->initial_bytes).text);
    if (all->suppressed_allocations)
        report_line(report, 2, STYLE_DIM, "Left out   %s in %s live block%s: the runtimes' own%s",
                    human_bytes(all->suppressed_bytes).text,
                    count(all->suppressed_allocations).text, plural(all->suppressed_allocations),
                    report->options->suppressions.count ? ", or suppressed" : "");
    if (totals->unknown_frees)
        report_line(report, 2, STYLE_DIM,
                    "Unknown    %s free%s of blocks from before a fork, the start or a loss",
                    human_exact(totals->unknown_frees).text, plural(totals->unknown_frees));
    if (totals->missed_frees)
        report_line(report, 2, STYLE_WARNING,
                    "Missed     %s free%s, known only because the address was used again",
                    human_exact(totals->missed_frees).text, plural(totals->missed_frees));
}

// The totals alone: a few lines of text, or the JSON member `heap`.
static void heap_totals_print(struct report *report)
{
    struct pool_row totals = pool_row_of(report->analysis, 0);
    totals.figures = heap_shown_figures(report->analysis, heap_totals(report->analysis));
    if (report->json)
        table_print_record(report, "heap", pool_columns + 1, &totals);
    else if (report->analysis->model->info.recorded & RECORD_HEAP)
        print_totals_text(report, &totals);
    else
        report_line(report, 2, STYLE_DIM, "malloc was not recorded; see --only.");
}

static void print_pools(struct report *report)
{
    ARRAY(struct pool_row) rows = {0};
    for (uint32_t index = 1; index < heap_results(report->analysis)->pools.count; index++)
        *ARRAY_ADD(&rows) = pool_row_of(report->analysis, index);
    if (rows.count) {
        report_heading(report, "Pools");
        report_explain(report, "Memory that the program announced through the API. A pool may be "
                               "carved from malloc or from another pool, so each is counted apart, "
                               "with a peak of its own, and none is in the heap's totals.");
    }
    table_print(report, &(struct table){"pools", pool_columns, TABLE_ROWS(&rows),
                                        .sort = "peak_bytes", .indent = 2});
    ARRAY_FREE(&rows);
}

struct process_row {
    uint32_t pid;
    uint64_t allocations, allocated_bytes, peak_bytes, peak_time_ns, live_bytes;
    const char *program;
};

static const struct column process_columns[] = {
    COLUMN(struct process_row, pid, COLUMN_ID, "pid"),
    COLUMN(struct process_row, allocations, COLUMN_COUNT, "allocs", .estimated = true),
    COLUMN(struct process_row, allocated_bytes, COLUMN_BYTES, "bytes", .estimated = true),
    COLUMN(struct process_row, peak_bytes, COLUMN_BYTES, "peak", .estimated = true),
    COLUMN(struct process_row, peak_time_ns, COLUMN_TIME),
    COLUMN(struct process_row, live_bytes, COLUMN_BYTES, "at the end", .estimated = true),
    COLUMN(struct process_row, program, COLUMN_STRING, "program"),
    {0},
};

static void print_processes(struct report *report)
{
    struct analysis *analysis = report->analysis;
    const struct heap_summary *summary = heap_results(analysis);
    ARRAY(struct process_row) rows = {0};
    if (!report->json && summary->processes.count < 2)
        return;
    for (size_t index = 0; index < summary->processes.count; index++) {
        const struct heap_process *heap = &summary->processes.items[index];
        const struct model_process *process = model_process(analysis->model, heap->process);
        *ARRAY_ADD(&rows) = (struct process_row){
            process->pid,    heap->allocations, heap->allocated_bytes, heap->peak_bytes,
            heap->peak_time, heap->live_bytes,  process->command.bytes};
    }
    report_heading(report, "Processes");
    report_explain(report, "Each program has a heap and a peak of its own. A forked child starts "
                           "from nothing here: what it inherits stays with its parent's sites.");
    table_print(report, &(struct table){"processes", process_columns, TABLE_ROWS(&rows),
                                        .sort = "peak_bytes", .indent = 2});
    ARRAY_FREE(&rows);
}

struct error_row {
    const char *kind, *pool;
    uint64_t count, time_ns, address;
    uint32_t pid, tid, stack, allocation_stack;
};

static const struct column error_columns[] = {
    COLUMN(struct error_row, kind, COLUMN_STRING, "kind"),
    COLUMN(struct error_row, count, COLUMN_COUNT, "count"),
    COLUMN(struct error_row, time_ns, COLUMN_TIME, "first at"),
    COLUMN(struct error_row, pid, COLUMN_ID),
    COLUMN(struct error_row, tid, COLUMN_ID, "thread", .optional = true),
    COLUMN(struct error_row, address, COLUMN_ADDRESS, "address", .optional = true),
    COLUMN(struct error_row, pool, COLUMN_STRING, "pool", .hide_empty = true),
    COLUMN(struct error_row, stack, COLUMN_STACK, "freed by"),
    {0},
};

static void print_error_origin(struct report *report, const void *row, void *context)
{
    const struct error_row *error = row;
    (void)context;
    if (report->json)
        stack_json(report->json, "allocation_stack", report->analysis, error->allocation_stack);
    else if (error->allocation_stack)
        report_line(report, 4, STYLE_PLAIN, "allocated by %s",
                    stack_site(report->analysis, error->allocation_stack));
}

static void print_errors(struct report *report)
{
    struct analysis *analysis = report->analysis;
    const struct heap_summary *summary = heap_results(analysis);
    ARRAY(struct error_row) rows = {0};
    for (size_t index = 0; index < summary->errors.count; index++) {
        const struct heap_error *error = &summary->errors.items[index];
        if (!report->options->match || stack_matches(analysis, error->stack))
            *ARRAY_ADD(&rows) = (struct error_row){heap_error_name(error->kind),
                                                   heap_pool_name(analysis, error->pool),
                                                   error->count,
                                                   error->time,
                                                   error->address,
                                                   error->pid,
                                                   error->tid,
                                                   error->stack,
                                                   error->allocation_stack};
    }
    if (rows.count) {
        report_heading(report, "Errors");
        report_explain(report,
                       "Frees of what was not a live block. A second free long after the "
                       "first shows as invalid, and one after the address was used again is "
                       "not seen. After a fork, a late start or a loss, such frees are "
                       "counted as unknown, unless both frees are in the trace.");
    }
    table_print(report,
                &(struct table){"errors", error_columns, TABLE_ROWS(&rows), .indent = 2,
                                .stack_depth = ERROR_STACK_DEPTH, .details = print_error_origin});
    ARRAY_FREE(&rows);
}

void heap_report_print(struct report *report)
{
    report_heading(report, "Heap");
    report_explain(report, "Bytes are those asked for, without the allocator's overhead, and need "
                           "not be resident. A realloc is one free and one allocation. The peak is "
                           "the most that was live at once in all processes together. In light "
                           "mode, +/- gives the range that holds the true value 95 times in 100.");
    heap_totals_print(report);
    if (report->json && heap_leaks(report->analysis)->totals.checks)
        table_print_record(report, "leak_check", leak_check_columns,
                           &heap_leaks(report->analysis)->totals);
    print_errors(report);
    report_heading(report, "Sites");
    report_explain(report, "A site is one whole call stack, shown from the caller that matters. A "
                           "block is temporary if its thread frees it before that thread's next "
                           "allocation, so one buffer could often serve for all of them.");
    heap_sites_print(report, "sites", 0);
    if (report->format == FORMAT_TEXT && !report->options->sort)
        heap_rankings_print(report);
    print_pools(report);
    print_processes(report);
    if (report->json || report->analysis->model->info.recorded & RECORD_HEAP)
        heap_distributions_print(report);
    heap_mappings_print(report);
    heap_resident_print(report);
}
