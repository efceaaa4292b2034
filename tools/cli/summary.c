// holdup summary: what is wrong, and the whole trace at a glance.
#include "tools/cli/framework/command.h"
#include "tools/report/summary/leaders.h"

static int run(const struct invocation *call)
{
    struct analysis *analysis = analysis_open(call->operands[0], call->options);
    summary_attach(analysis);
    analysis_run(analysis);
    struct summary *summary = summary_create(analysis);
    struct report *report = report_begin(analysis);
    summary_print(report, summary);
    int status = report_end(report);
    summary_destroy(summary);
    analysis_close(analysis);
    return status;
}

COMMAND(.name = "summary", .group = GROUP_REPORTS, .operands = "FILE", .run = run,
        .summary = "Say what is wrong and where, with the totals; start here",
        .description =
            "Begins with whether the trace is complete, and with findings: a few ranked sentences, "
            "each with its evidence, its place in the source and the usual remedy. The totals of "
            "the heap and the locks follow, with the leading sites and locks, then the processes "
            "with how each ended, and the threads.\n\n"
            "CSV lists the totals under the names that 'holdup check --max' takes.",
        .shows_leaks = true, .formats = "text|json|csv",
        .sort_by = {summary_site_columns, summary_lock_columns},
        .examples = {{"holdup summary run.holdup", "See what is wrong"},
                     {"holdup summary run.holdup -t 30s- --pid 4242",
                      "Look at one process after its start-up"},
                     {"holdup summary run.holdup -f json", "Feed a script"}})
