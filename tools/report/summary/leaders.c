#include "tools/report/summary/leaders.h"

#include <math.h>
#include <string.h>

#include "runtime/shared/base/map.h"
#include "tools/model/ordering.h"
#include "tools/report/stack.h"
#include "tools/text/message.h"
#include "tools/text/units.h"

enum { LEADERS_PER_FIGURE = 3, TOP_LOCKS = 3, NOTABLE_PERCENT = 2 };

struct site_row {
    uint64_t allocations, allocated_bytes, temporary_allocations, peak_bytes, leaked_bytes;
    const char *site;
    char *description;
    uint32_t stack; // The one with the most bytes.
    uint64_t stack_bytes;
    bool is_leader;
};

typedef ARRAY(struct site_row) site_rows;

#define SITE_COLUMN(...) COLUMN(struct site_row, __VA_ARGS__, .estimated = true)
const struct column summary_site_columns[] = {
    SITE_COLUMN(allocations, COLUMN_COUNT, "allocs"),
    SITE_COLUMN(allocated_bytes, COLUMN_BYTES, "bytes", .optional = true),
    SITE_COLUMN(temporary_allocations, COLUMN_COUNT, "temporary", .optional = true),
    SITE_COLUMN(peak_bytes, COLUMN_BYTES, "at peak"),
    SITE_COLUMN(leaked_bytes, COLUMN_BYTES, "leaked"),
    COLUMN(struct site_row, site, COLUMN_STRING),
    COLUMN(struct site_row, description, COLUMN_STRING, "site", .text_only = true),
    {0},
};

static site_rows rows_by_caller(const struct summary *summary)
{
    site_rows rows = {0};
    struct map row_of_name = {0};
    ARRAY_FOR_EACH (site, &summary->heap->sites) {
        if (site->pool || !stack_matches(summary->analysis, site->stack))
            continue;
        const char *name = stack_site(summary->analysis, site->stack);
        uint64_t key = hash_bytes(0, name, strlen(name));
        uint64_t number = map_get(&row_of_name, key) ?: rows.count + 1;
        map_put(&row_of_name, key, number);
        ARRAY_EXTEND(&rows, number);
        struct site_row *row = &rows.items[number - 1];
        row->site = name;
        row->allocations += site->figures.allocations;
        row->allocated_bytes += site->figures.allocated_bytes;
        row->temporary_allocations += site->figures.temporary_allocations;
        row->peak_bytes += site->figures.peak_bytes;
        row->leaked_bytes += site->figures.leaked_bytes;
        if (site->figures.allocated_bytes >= row->stack_bytes) {
            row->stack = site->stack;
            row->stack_bytes = site->figures.allocated_bytes;
        }
    }
    map_free(&row_of_name);
    return rows;
}

static uint64_t figure_at(const struct site_row *row, size_t offset)
{
    return *(const uint64_t *)((const char *)row + offset);
}

static int compare_figures(const void *a, const void *b, void *offset)
{
    uint64_t first = figure_at(a, *(size_t *)offset), second = figure_at(b, *(size_t *)offset);
    return COMPARE(second, first)
               ?: strcmp(((const struct site_row *)a)->site, ((const struct site_row *)b)->site);
}

static void mark_leaders(site_rows *rows, size_t offset)
{
    uint64_t total = 0;
    ARRAY_FOR_EACH (row, rows)
        total += figure_at(row, offset);
    if (!total)
        return;
    qsort_r(rows->items, rows->count, sizeof *rows->items, compare_figures, &offset);
    for (size_t rank = 0; rank < LESSER(rows->count, LEADERS_PER_FIGURE); rank++)
        if (figure_at(&rows->items[rank], offset) > total / 100 * NOTABLE_PERCENT || rank == 0)
            rows->items[rank].is_leader = true;
}

// Churn, size and leaks have different culprits, so each figure names its own few.
static void keep_leaders(site_rows *rows)
{
    size_t kept = 0;
    mark_leaders(rows, offsetof(struct site_row, leaked_bytes));
    mark_leaders(rows, offsetof(struct site_row, peak_bytes));
    mark_leaders(rows, offsetof(struct site_row, allocations));
    ARRAY_FOR_EACH (row, rows)
        if (row->is_leader)
            rows->items[kept++] = *row;
    rows->count = kept;
}

void summary_print_sites(struct report *report, const struct summary *summary)
{
    site_rows rows = rows_by_caller(summary);
    if (!report->options->has_top && !report->options->sort)
        keep_leaders(&rows);
    ARRAY_FOR_EACH (row, &rows) {
        const char *caller = stack_named_caller(summary->analysis, row->stack);
        row->description =
            string_format("%s%s%s", row->site, caller ? " under " : "", caller ?: "");
    }
    if (rows.count)
        report_blank_line(report);
    table_print(report, &(struct table){"top_sites", summary_site_columns, TABLE_ROWS(&rows),
                                        .sort = "allocations", .is_main = true, .is_filtered = true,
                                        .always_top = true, .indent = 2});
    ARRAY_FOR_EACH (row, &rows)
        free(row->description);
    ARRAY_FREE(&rows);
}

struct top_lock {
    uint64_t wait_ns, contended, acquisitions, hold_ns;
    const char *name, *holder;
    double holder_share, handoff_share;
};

const struct column summary_lock_columns[] = {
    COLUMN(struct top_lock, wait_ns, COLUMN_TIME, "wait"),
    COLUMN(struct top_lock, contended, COLUMN_COUNT, "waits"),
    COLUMN(struct top_lock, acquisitions, COLUMN_COUNT, "acquired", .hide_empty = true,
           .optional = true),
    COLUMN(struct top_lock, hold_ns, COLUMN_TIME, "held", .hide_empty = true, .optional = true),
    COLUMN(struct top_lock, name, COLUMN_STRING, "lock"),
    COLUMN(struct top_lock, holder, COLUMN_STRING),
    COLUMN(struct top_lock, holder_share, COLUMN_SHARE),
    COLUMN(struct top_lock, handoff_share, COLUMN_SHARE),
    {0},
};

static void print_holder(struct report *report, const void *row, void *context)
{
    const struct top_lock *lock = row;
    (void)context;
    if (lock->holder)
        report_line(report, 6, STYLE_DIM, "%s of the waiting was behind %s",
                    human_percent(lock->holder_share).text, lock->holder);
    if (lock->handoff_share > 0.5)
        report_line(report, 6, STYLE_DIM,
                    "%s was hand-off: the lock was free, the waiter not yet running",
                    human_percent(lock->handoff_share).text);
}

static struct top_lock top_lock_of(struct analysis *analysis, const struct lock_row *row)
{
    struct top_lock lock = {row->shown.wait_ns,
                            row->shown.contended,
                            row->shown.acquisitions,
                            row->shown.hold_ns,
                            row->name,
                            NULL,
                            NAN,
                            NAN};
    if (row->counts.wait_ns)
        lock.handoff_share = (double)row->counts.handoff_ns / (double)row->counts.wait_ns;
    lock_uses holders =
        row->counts.blocked_ns ? lock_uses_by_caller(analysis, &row->holders) : (lock_uses){0};
    if (holders.count) {
        lock.holder = holders.items->stack ? stack_site(analysis, holders.items->stack)
                                           : "a holder that was not seen";
        lock.holder_share = holders.items->share;
    }
    ARRAY_FREE(&holders);
    return lock;
}

void summary_print_locks(struct report *report, const struct summary *summary)
{
    ARRAY(struct top_lock) rows = {0};
    ARRAY_FOR_EACH (row, &summary->locks->list)
        if (row->matches && (row->counts.contended || row->counts.wait_ns ||
                             report->options->has_top || report->options->sort))
            *ARRAY_ADD(&rows) = top_lock_of(summary->analysis, row);
    if (rows.count)
        report_blank_line(report);
    table_print(report, &(struct table){"top_locks", summary_lock_columns, TABLE_ROWS(&rows),
                                        .is_main = true, .is_filtered = true, .top = TOP_LOCKS,
                                        .always_top = true, .indent = 2, .details = print_holder});
    ARRAY_FREE(&rows);
}
