#include "tools/cli/recording_options.h"
#include "tools/collect/control/client.h"

static const char *output;

static const struct command_option options[] = {
    {"output", 'o', .path = &output, .help = "The trace, in place of the recording's own output"},
    {0},
};

static int run(const struct invocation *call)
{
    struct failure failure;
    char written[PATH_MAX];
    pid_t pid = recording_options_pid(call->operands[0]);
    recording_options_check_output(output);
    if (!control_start(pid, output, written, &failure))
        message_fail("%s", failure.text);
    message_print("recording to %s", written);
    message_print("next: holdup stop %d", (int)pid);
    return 0;
}

COMMAND(.name = "start", .group = GROUP_RECORDING, .operands = "PID", .run = run,
        .summary = "Begin to record a program that is in standby",
        .description = "Begins a new trace of a program that was started with --standby, or that "
                       "'holdup stop' has left in standby. PID is any of its processes; all are "
                       "recorded. Only the recording's owner and root may do this.\n\n"
                       "The first trace goes to the recording's output, and later ones to the same "
                       "name with a number. An existing file is not overwritten by those, nor by "
                       "--output.",
        .options = options,
        .examples = {{"holdup start 4242", "Record from now on"},
                     {"holdup start 4242 -o /tmp/spike.holdup", "Choose the file"}})
