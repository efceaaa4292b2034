#include "tools/report/annotations/fiber_table.h"

#include <math.h>

#include "tools/model/ordering.h"
#include "tools/text/message.h"
#include "tools/text/units.h"

enum { TEXT_FIBERS = 20 };

struct fiber_row {
    const char *name;
    uint64_t pid, id;
    uint64_t fibers; // More than 1 in the row that sums up those that were not kept.
    double group;    // NaN for none.
    uint64_t runs, running_ns, longest_run_ns, migrations, zones;
    uint64_t allocations, allocated_bytes, wait_ns;
};

#define FIBER(member, ...) COLUMN(struct fiber_row, member, __VA_ARGS__)
const struct column fiber_columns[] = {
    FIBER(name, COLUMN_STRING, "fiber"),
    FIBER(pid, COLUMN_ID),
    FIBER(id, COLUMN_ADDRESS, "id", .optional = true),
    FIBER(fibers, COLUMN_COUNT),
    FIBER(group, COLUMN_REAL, "group", .hide_empty = true),
    FIBER(runs, COLUMN_COUNT, "runs"),
    FIBER(running_ns, COLUMN_TIME, "running"),
    FIBER(longest_run_ns, COLUMN_TIME, "longest", .optional = true),
    FIBER(migrations, COLUMN_COUNT, "moves"),
    FIBER(zones, COLUMN_COUNT, "zones", .hide_empty = true, .optional = true),
    FIBER(allocations, COLUMN_COUNT, "allocs", .estimated = true, .hide_empty = true),
    FIBER(allocated_bytes, COLUMN_BYTES, "bytes", .estimated = true, .hide_empty = true,
          .optional = true),
    FIBER(wait_ns, COLUMN_TIME, "waited", .hide_empty = true),
    {0},
};

static struct fiber_row make_row(const struct fiber_totals *totals, uint64_t fibers)
{
    return (struct fiber_row){
        .pid = TABLE_UNKNOWN,
        .id = TABLE_UNKNOWN,
        .fibers = fibers,
        .group = NAN,
        .runs = totals->runs,
        .running_ns = totals->running_ns,
        .longest_run_ns = totals->longest_run_ns,
        .migrations = totals->migrations,
        .zones = totals->zones,
        .allocations = totals->costs.allocations,
        .allocated_bytes = totals->costs.allocated_bytes,
        .wait_ns = totals->costs.wait_ns,
    };
}

static int by_group_then_time(const void *left, const void *right)
{
    const struct fiber *a = *(struct fiber *const *)left, *b = *(struct fiber *const *)right;
    if (a->has_group != b->has_group)
        return a->has_group ? -1 : 1;
    return COMPARE(a->group, b->group)
               ?: COMPARE(b->totals.running_ns, a->totals.running_ns)
               ?: COMPARE(a->serial, b->serial);
}

// One that never ran is listed only where no filter could have kept its runs out.
static bool is_listed(const struct model_filter *filter, const struct fiber *fiber)
{
    return fiber->totals.runs ||
           (fiber->process->selected && !filter->thread && !filter->zone && !filter->from);
}

void fiber_table_print(struct report *report, const struct fibers *fibers)
{
    ARRAY(struct fiber_row) rows = {0};
    fiber_list list = fibers_list(fibers);
    ARRAY_SORT(&list, by_group_then_time);
    ARRAY_FOR_EACH (item, &list) {
        const struct fiber *fiber = *item;
        if (!is_listed(&fibers->model->filter, fiber))
            continue;
        struct fiber_row *row = ARRAY_ADD(&rows);
        *row = make_row(&fiber->totals, 1);
        row->name = fiber->name;
        row->pid = fiber->process->pid;
        row->id = fiber->id;
        row->group = fiber->has_group ? (double)fiber->group : NAN;
    }
    char *others = string_format("[%s others]", human_exact(fibers->others).text);
    if (fibers->others) {
        *ARRAY_ADD(&rows) = make_row(&fibers->others_totals, fibers->others);
        rows.items[rows.count - 1].name = others;
    }
    if (rows.count)
        report_heading(report, "Fibers");
    else
        report_no_events(report, "fibers", "holdup_fiber_enter()");
    report_explain(
        report,
        "A run lasts from entering a fiber to leaving it, in wall-clock time; a move is a run on "
        "another thread than the one before. Allocations and waits are those of its runs. "
        "Fibers come by group, then by time. Of those that were destroyed, the 1,024 that ran "
        "longest are sure of a row, and the rest may be summed up in one. Their zones are in "
        "'holdup zones'.");
    table_print(report, &(struct table){"fibers", fiber_columns, TABLE_ROWS(&rows), .is_main = true,
                                        .top = TEXT_FIBERS});
    free(others);
    ARRAY_FREE(&list);
    ARRAY_FREE(&rows);
}
