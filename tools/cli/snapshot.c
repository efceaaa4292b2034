#include "tools/cli/recording_options.h"
#include "tools/collect/control/client.h"
#include "tools/collect/launch/headline.h"

static const char *output;
static bool checks_leaks;

static const struct command_option options[] = {
    {"output", 'o', .path = &output,
     .help = "The snapshot, which must not exist yet (default NAME.PID.N.snapshot.holdup)"},
    {"leak-check", .flag = &checks_leaks,
     .help = "First pause this process, and work out which of its live blocks can be reached"},
    {0},
};

static int run(const struct invocation *call)
{
    struct failure failure;
    char written[PATH_MAX];
    recording_options_check_output(output);
    pid_t pid = recording_options_pid(call->operands[0]);
    if ((checks_leaks && !control_leak_check(pid, &failure)) ||
        !control_snapshot(pid, output, written, &failure))
        message_fail("%s", failure.text);
    message_print("wrote %s", written);
    headline_print_next(written);
    return 0;
}

COMMAND(.name = "snapshot", .group = GROUP_RECORDING, .operands = "PID", .run = run,
        .summary = "Write what a running recording knows, as a trace",
        .description = "Writes an ordinary trace while the program and its recording go on. From a "
                       "flight recording it holds the newest events, every live block, the held "
                       "locks and the totals since the start. From any other it holds all events "
                       "so far.\n\n"
                       "PID is any watched process. Only the recording's owner and root may do "
                       "this.",
        .options = options,
        .examples = {{"holdup snapshot 4242 -o now.holdup", "Take a snapshot"},
                     {"holdup snapshot 4242 -o hang.holdup && holdup locks hang.holdup",
                      "See who holds what in a program that hangs"}})
