#include "tools/cli/recording_options.h"
#include "tools/collect/control/client.h"
#include "tools/collect/launch/headline.h"

static int run(const struct invocation *call)
{
    struct failure failure;
    char written[PATH_MAX];
    if (!control_stop(recording_options_pid(call->operands[0]), written, &failure))
        message_fail("%s", failure.text);
    message_print("finished %s", written);
    headline_print_next(written);
    return 0;
}

COMMAND(.name = "stop", .group = GROUP_RECORDING, .operands = "PID", .run = run,
        .summary = "Finish the trace of a running program",
        .description = "Finishes the trace and returns when it is whole. The program runs on in "
                       "standby, until 'holdup start' begins another trace. PID is any watched "
                       "process. Only the recording's owner and root may do this.",
        .examples = {{"holdup stop 4242", "Finish the trace"},
                     {"holdup start 4242 && sleep 30 && holdup stop 4242", "Record half a minute"}})
