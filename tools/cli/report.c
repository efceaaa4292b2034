// holdup report: the whole trace as one HTML page.
#include <unistd.h>

#include "tools/cli/frame_budget.h"
#include "tools/cli/framework/command.h"
#include "tools/report/html/trace_page.h"

static uint64_t budget_ns = FRAMES_DEFAULT_BUDGET_NS;

static const struct command_option options[] = {
    FRAME_BUDGET_OPTION(&budget_ns),
    {0},
};

static int run(const struct invocation *call)
{
    if (!call->options->output && isatty(STDOUT_FILENO))
        message_fail("the report is an HTML page; name a file for it, as in -o page.html");
    struct analysis *analysis = analysis_open(call->operands[0], call->options);
    int status = trace_page_write(analysis, budget_ns);
    analysis_close(analysis);
    return status;
}

COMMAND(.name = "report", .group = GROUP_SHARING, .operands = "FILE", .run = run,
        .summary = "One HTML page with findings, a timeline and flame graphs",
        .description =
            "Writes a page that opens from disk, with no server and no network. It has the "
            "findings, a timeline of each thread's zones, waits and holds, the heap's sites, each "
            "lock's waiters and holders, and a flame graph for every metric.\n\n"
            "A long trace is summarised, and the page says how: it keeps the longest spans and "
            "the leading rows, while totals stay exact. For every span of a short time, give -t.",
        .options = options, .formats = "html", .shows_leaks = true,
        .examples = {{"holdup report app.holdup -o app.html", "Write a page to attach to a ticket"},
                     {"holdup report app.holdup -t 4s-4.1s -o stall.html", "Look at one stall"}})
