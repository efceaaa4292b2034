// holdup messages: what a program said, in order.
#include "tools/cli/framework/command.h"
#include "tools/report/annotations/message_list.h"

static int run(const struct invocation *call)
{
    struct analysis *analysis = analysis_open(call->operands[0], call->options);
    struct report *report = report_begin(analysis);
    message_list_print(report);
    int status = report_end(report);
    analysis_close(analysis);
    return status;
}

COMMAND(.name = "messages", .group = GROUP_API_REPORTS, .operands = "FILE", .run = run,
        .summary = "The program's messages, in order",
        .description = "Lists every message with its time, thread and zone, and its stack where it "
                       "has one; then the application info. --match applies to the text, and --top "
                       "keeps the first.",
        .formats = "text|json|csv",
        .examples = {
            {"holdup messages app.holdup --match 'error|timeout'", "Find the complaints"},
            {"holdup messages app.holdup -t 4.2s-4.3s", "See what was said around a stall"}})
