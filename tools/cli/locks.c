#include "tools/cli/framework/command.h"
#include "tools/model/heap/heap.h"
#include "tools/report/locks/print.h"

static struct lock_report_options settings;

static const struct command_option options[] = {
    {"by", .choice = &settings.view, .choices = LOCK_VIEW_NAMES,
     .help = "List locks, or the holders or waiters of all locks"},
    {"stacks", .flag = &settings.each_stack,
     .help = "In text, list each stack rather than each caller"},
    {0},
};

static int run(const struct invocation *call)
{
    struct analysis *analysis = analysis_open(call->operands[0], call->options);
    model_attach(analysis->model, &locks_part);
    heap_skip_totals(model_part(analysis->model, PART_HEAP));
    analysis_run(analysis);
    struct lock_rows *rows = lock_rows_create(analysis);
    struct report *report = report_begin(analysis);
    lock_report_print(report, rows, &settings);
    int status = report_end(report);
    lock_rows_destroy(rows);
    analysis_close(analysis);
    return status;
}

COMMAND(.name = "locks", .group = GROUP_REPORTS, .operands = "FILE", .run = run,
        .summary = "Who waited for each lock, and who held it",
        .description =
            "Lists the locks by the time that threads waited for them. For each, it shows the "
            "waiters' stacks, and the holders' stacks with the time that each kept others waiting "
            "and what it allocated meanwhile. Locks of one origin, such as a striped table, share "
            "a row.\n\n"
            "It also shows deadlocks, and cycles in the order of acquisition that could become "
            "deadlocks.",
        .options = options, .formats = "text|json|csv",
        .sort_by = {lock_columns, lock_holder_columns, lock_waiter_columns},
        .examples = {
            {"holdup locks app.holdup", "Find the holders that keep others waiting"},
            {"holdup locks app.holdup --zone request", "Who held the locks that requests needed"},
            {"holdup locks app.holdup --by holder -f csv", "Every holder's stack, as a table"},
        })
