// holdup frames: frame times against a budget.
#include "tools/cli/frame_budget.h"
#include "tools/cli/framework/command.h"
#include "tools/model/locks/locks.h"
#include "tools/report/frames/frame_tables.h"

static uint64_t budget_ns = FRAMES_DEFAULT_BUDGET_NS;

static const struct command_option options[] = {
    FRAME_BUDGET_OPTION(&budget_ns),
    {0},
};

static int run(const struct invocation *call)
{
    struct analysis *analysis = analysis_open(call->operands[0], call->options);
    struct breakdown *breakdown = breakdown_create(analysis->model, budget_ns);
    locks_ignore_order(model_part(analysis->model, PART_LOCKS));
    analysis_run(analysis);
    struct report *report = report_begin(analysis);
    frame_tables_print(report, breakdown, budget_ns);
    int status = report_end(report);
    breakdown_destroy(breakdown);
    analysis_close(analysis);
    return status;
}

COMMAND(.name = "frames", .group = GROUP_API_REPORTS, .operands = "FILE", .run = run,
        .summary = "Frame times against a budget",
        .description =
            "For each set of frames that the program marked: their number, rate and percentiles, "
            "and how many took longer than the budget. For those slow frames it shows the zones "
            "that they spent their time in, beside the same zones' time in the other frames.\n\n"
            "--zone keeps the frames in which that zone ran.",
        .options = options, .formats = "text|json|csv", .sort_by = {frame_set_columns},
        .examples = {{"holdup frames game.holdup --budget 8.3ms", "Aim at 120 frames a second"},
                     {"holdup frames game.holdup -t 10s-", "Leave out the loading screen"}})
