// holdup system: what a program told of its machine.
#include "tools/cli/framework/command.h"
#include "tools/report/annotations/system_tables.h"

static unsigned table = SYSTEM_ALL_TABLES;

static const struct command_option options[] = {
    {"table", .choice = &table, .choices = SYSTEM_TABLE_NAMES,
     .help = "Show one table; without this, CSV holds the first that has rows"},
    {0},
};

static int run(const struct invocation *call)
{
    // The thread is one that the events tell of, which need not be one that was recorded.
    struct report_options common = *call->options;
    common.thread = NULL;
    struct analysis *analysis = analysis_open(call->operands[0], &common);
    const struct system *system = model_attach(analysis->model, &system_part);
    analysis_run(analysis);
    struct report *report = report_begin(analysis);
    system_tables_print(report, system, table, call->options->thread);
    int status = report_end(report);
    analysis_close(analysis);
    return status;
}

COMMAND(.name = "system", .group = GROUP_API_REPORTS, .operands = "FILE", .run = run,
        .summary = "Context switches, CPUs, load and power, as the program supplied them",
        .description =
            "Sums up what the program has told holdup of its machine: each thread's time "
            "on a CPU and its wake-up latency, the CPUs with their topology, why threads "
            "left them, who woke whom, the system's load, and power by domain. --thread narrows "
            "the threads and the wake-ups.",
        .options = options, .formats = "text|json|csv",
        .sort_by = {system_thread_columns, system_cpu_columns}, .omitted = WITHOUT_ZONE,
        .examples = {
            {"holdup system app.holdup --sort max_wake_latency_ns", "Find who waited for a CPU"},
            {"holdup system app.holdup --table power -f csv", "Export the energy used"}})
