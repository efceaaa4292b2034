#include "tools/cli/framework/command.h"
#include "tools/report/heap/results.h"
#include "tools/report/memory/memory_report.h"

static int run(const struct invocation *call)
{
    struct analysis *analysis = analysis_open(call->operands[0], call->options);
    heap_results_attach(analysis);
    analysis_run(analysis);
    struct report *report = report_begin(analysis);
    memory_report_print(report);
    int status = report_end(report);
    analysis_close(analysis);
    return status;
}

COMMAND(.name = "memory", .group = GROUP_REPORTS, .operands = "FILE", .run = run,
        .summary = "What each process's resident size is made of",
        .description = "Divides each process's resident size, at its peak and over time, into live "
                       "blocks, their overhead, free space in the allocator, the program's own "
                       "mappings, stacks, files and shared memory, and what is unexplained. Then "
                       "come the call stacks behind them.\n\n"
                       "Pages that processes share are in each one's figures, and once in the "
                       "total. CSV holds the processes alone.",
        .formats = "text|json|csv", .sort_by = {memory_process_columns},
        .examples = {
            {"holdup memory app.holdup", "Where the memory went"},
            {"holdup memory app.holdup --pid 4242 -t 10m-", "One process, after its warm-up"}})
