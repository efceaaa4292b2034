// holdup fibers: how long each fiber ran, where, and what it did meanwhile.
#include "tools/cli/framework/command.h"
#include "tools/model/locks/locks.h"
#include "tools/report/annotations/fiber_table.h"

static int run(const struct invocation *call)
{
    struct analysis *analysis = analysis_open(call->operands[0], call->options);
    locks_ignore_order(model_attach(analysis->model, &locks_part));
    const struct fibers *fibers = model_attach(analysis->model, &fibers_part);
    analysis_run(analysis);
    struct report *report = report_begin(analysis);
    fiber_table_print(report, fibers);
    int status = report_end(report);
    analysis_close(analysis);
    return status;
}

COMMAND(.name = "fibers", .group = GROUP_API_REPORTS, .operands = "FILE", .run = run,
        .summary = "How long each fiber ran, and what it did",
        .description =
            "Lists the program's fibers with their runs, their time on a thread, how "
            "often they moved between threads, and the zones, allocations and lock "
            "waits of their runs. --zone keeps the runs during which that zone was open.",
        .formats = "text|json|csv", .sort_by = {fiber_columns},
        .examples = {{"holdup fibers app.holdup --sort longest_run_ns", "Find who hogs a thread"},
                     {"holdup fibers app.holdup --thread worker", "See what ran on one thread"}})
