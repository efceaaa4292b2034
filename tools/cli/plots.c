// holdup plots: the values that a program plotted.
#include "tools/cli/framework/command.h"
#include "tools/report/annotations/plot_table.h"

static int run(const struct invocation *call)
{
    struct analysis *analysis = analysis_open(call->operands[0], call->options);
    const struct plots *plots = model_attach(analysis->model, &plots_part);
    analysis_run(analysis);
    struct report *report = report_begin(analysis);
    plot_table_print(report, plots);
    int status = report_end(report);
    analysis_close(analysis);
    return status;
}

COMMAND(.name = "plots", .group = GROUP_API_REPORTS, .operands = "FILE", .run = run,
        .summary = "The values that the program plotted",
        .description = "Lists each plot with its least, mean, most and last value in its unit, and "
                       "a small chart over time. JSON adds its style and a series of at most 256 "
                       "spans of time, which are the points themselves where there are no more.",
        .formats = "text|json|csv", .sort_by = {plot_columns},
        .examples = {{"holdup plots app.holdup", "See all plots"},
                     {"holdup plots app.holdup --match queue -t 10s-20s",
                      "See the queues during ten seconds"}})
