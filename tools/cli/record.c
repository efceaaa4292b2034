#include "tools/collect/record.h"
#include "tools/cli/recording_options.h"

static int run(const struct invocation *call)
{
    struct collect_options options = recording_options_get(MODE_EXACT);
    return record_command(&options, call->operands);
}

COMMAND(.name = "record", .group = GROUP_RECORDING, .operands = "-- COMMAND [ARG...]", .run = run,
        .summary = "Run a program and record its memory, its waits and its threads",
        .description =
            "Runs COMMAND with libholdup.so preloaded, and writes one trace for it and for all "
            "that it starts. The program needs no change, but must be linked dynamically.\n\n"
            "The program keeps the terminal and gets the signals that are sent to holdup. The exit "
            "status is the program's; 125 if holdup itself fails, and 126 or 127 if the command "
            "cannot run. If the program leaves a daemon behind, the recording goes on in the "
            "background.\n\n"
            "Where holdup cannot be the parent, set LD_PRELOAD to the path of libholdup.so, and "
            "give the options as variables.",
        .options = recording_options, .reads_environment = true,
        .failure_status = STATUS_RECORDER_FAILED,
        .examples = {{"holdup record -- ./server --port 8080", "Record every event"},
                     {"holdup record --mode light --flight 64M --trigger-wait 500ms -- ./server",
                      "Leave it on, and get a snapshot of each long wait"},
                     {"holdup record --standby -- ./server", "Record later, with 'holdup start'"},
                     {"holdup record --allocator jemalloc -o new.holdup -- ./server",
                      "Try jemalloc, to compare with 'holdup diff'"}})
