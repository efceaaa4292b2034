#include "tools/cli/framework/command.h"
#include "tools/model/heap/heap.h"
#include "tools/report/waits/rows.h"

static bool each_stack;

static const struct command_option options[] = {
    {"stacks", .flag = &each_stack, .help = "In text, list each stack rather than each caller"},
    {0},
};

static int run(const struct invocation *call)
{
    struct analysis *analysis = analysis_open(call->operands[0], call->options);
    locks_ignore_order(model_attach(analysis->model, &locks_part));
    heap_skip_totals(model_part(analysis->model, PART_HEAP));
    analysis_run(analysis);
    struct lock_rows *rows = lock_rows_create(analysis);
    struct report *report = report_begin(analysis);
    wait_report_print(report, rows, each_stack);
    int status = report_end(report);
    lock_rows_destroy(rows);
    analysis_close(analysis);
    return status;
}

COMMAND(.name = "waits", .group = GROUP_REPORTS, .operands = "FILE", .run = run,
        .summary = "Who waited, on what, and who ended the wait",
        .description =
            "Lists the waits on conditions, semaphores, futexes, joins, barriers and locks, each "
            "with the stacks that ended it. Stalls, which are waits in the middle of a piece of "
            "work, come before the waits of idle threads.\n\n"
            "It also shows deadlocks, and locks whose holder is gone.",
        .options = options, .formats = "text|json|csv", .sort_by = {wait_columns},
        .examples = {
            {"holdup waits app.holdup", "Find what threads stall on, and behind whom"},
            {"holdup waits app.holdup --zone request", "What requests waited for"},
        })
