// holdup threads: what every thread was doing.
#include "tools/cli/framework/command.h"
#include "tools/report/threads/thread_tables.h"

static int run(const struct invocation *call)
{
    struct analysis *analysis = analysis_open(call->operands[0], call->options);
    const struct threads *threads = model_attach(analysis->model, &threads_part);
    analysis_run(analysis);
    struct report *report = report_begin(analysis);
    thread_tables_print(report, threads);
    int status = report_end(report);
    analysis_close(analysis);
    return status;
}

COMMAND(.name = "threads", .group = GROUP_REPORTS, .operands = "FILE", .run = run,
        .summary = "Where each thread ran, slept and waited for a CPU",
        .description = "Splits each thread's life into time on a CPU, waiting for one, and asleep, "
                       "with the leading stacks of each, and ranks functions by CPU time. CSV "
                       "lists the threads.",
        .formats = "text|json|csv", .sort_by = {thread_time_columns, cpu_function_columns},
        .examples = {
            {"holdup threads app.holdup", "See the busiest threads and the hottest code"},
            {"holdup threads app.holdup --sort run_queue_ns", "Find the threads that lack a CPU"}})
