#include "tools/collect/attach/attach.h"
#include "tools/cli/recording_options.h"
#include "tools/text/message.h"

static struct attach_options how;

static const struct command_option options[] = {
    {"duration", .time = &how.duration_ns, .refuses_zero = true,
     .help = "Detach after this long (default: at Ctrl-C)"},
    {"outside", .flag = &how.outside,
     .help = "Load nothing and stop nothing; only sample threads and memory"},
    {"children", .flag = &how.children,
     .help = "Also take in the children that the process has already"},
    {"despite-seccomp", .flag = &how.despite_seccomp,
     .help = "Load even under a seccomp filter, which must allow what docs/attach.md lists"},
    {0},
};

static int run(const struct invocation *call)
{
    pid_t pid = recording_options_pid(call->operands[0]);
    if (how.outside)
        recording_options_keep_outside();
    struct collect_options recording = recording_options_get(MODE_LIGHT);
    if (recording.jemalloc || recording.follows_daemon || recording.drain.unwinder != UNWINDER_FAST)
        message_fail("--allocator, --unwinder and --follow-daemon take effect only when a program "
                     "starts; use 'holdup record'");
    if (how.children && !recording.drain.follow_forks)
        message_fail("give either --children or --no-children");
    return attach_command(&recording, &how, pid);
}

COMMAND(.name = "attach", .group = GROUP_RECORDING, .operands = "PID", .run = run,
        .summary = "Record a process that is already running",
        .description =
            "Stops one thread of the process for a moment to load libholdup.so, records it and the "
            "children that it forks, and detaches after the duration, at Ctrl-C or when it ends. "
            "It takes the permission to trace the process. Meanwhile top, snapshot and the flight "
            "triggers work as under 'holdup record'.\n\n"
            "Where loading is impossible or unsafe, holdup says why and watches from outside.",
        .options = options, .more_options = recording_options,
        .refused_options = "allocator|unwinder|follow-daemon", .reads_environment = true,
        .failure_status = STATUS_RECORDER_FAILED,
        .examples = {{"holdup attach $(pidof redis-server) --duration 30s", "Record half a minute"},
                     {"holdup attach 1234 --children --mode exact",
                      "Record every event of a server and its workers"},
                     {"holdup attach 1234 --outside --duration 2s",
                      "See what its threads are waiting for, without touching it"}})
