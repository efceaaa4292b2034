#include "tools/cli/framework/command.h"
#include "tools/report/heap/heap_report.h"

static int run(const struct invocation *call)
{
    struct analysis *analysis = analysis_open(call->operands[0], call->options);
    heap_results_attach(analysis);
    analysis_run(analysis);
    struct report *report = report_begin(analysis);
    heap_report_print(report);
    int status = report_end(report);
    analysis_close(analysis);
    return status;
}

COMMAND(.name = "heap", .group = GROUP_REPORTS, .operands = "FILE", .run = run,
        .summary = "Who allocates, churns, leaks and grows, and where resident memory went",
        .description =
            "Lists each call stack that allocated, with its allocations, bytes, temporaries, share "
            "of the peak, leaks and sustained growth. Then come double and invalid frees, pools of "
            "the API, sizes and lifetimes, the program's own mappings, and resident size over "
            "time.\n\n"
            "A block is leaked if it is live when its process, or the window, ends. The C and C++ "
            "runtimes' own blocks are left out. CSV holds the sites alone.",
        .formats = "text|json|csv", .sort_by = {heap_site_columns}, .shows_leaks = true,
        .examples = {{"holdup heap app.holdup", "Top sites by count, growth, peak and leaks"},
                     {"holdup heap app.holdup -t 1m- --sort growth_bytes_per_s",
                      "Find a slow leak, after the warm-up"},
                     {"holdup heap app.holdup --suppressions lsan.supp --sort leaked_bytes",
                      "Leaks, without the known ones"},
                     {"holdup heap app.holdup --zone request", "What requests allocate"}})
