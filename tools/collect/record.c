#include "tools/collect/record.h"

#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "tools/collect/clock.h"
#include "tools/collect/descriptors.h"
#include "tools/collect/detached.h"
#include "tools/collect/entrance.h"
#include "tools/collect/launch/headline.h"
#include "tools/collect/launch/libraries.h"
#include "tools/collect/launch/relay.h"
#include "tools/collect/launch/witness.h"
#include "tools/text/message.h"
#include "tools/text/units.h"

// Stragglers get this long after the program's end before they count as daemons.
#define LINGER (2 * SECOND)

enum { DETACH_PAUSE_US = 500 };

static int fail(const struct failure *failure, int status)
{
    message_print("%s", failure->text);
    return status;
}

static void tell_of_background(const struct collector *collector, pid_t background)
{
    pid_t watched = images_some_pid(collector->images);
    if (collector->options.quiet)
        return;
    message_print("the program has ended, but not all that it started; the collector goes on in "
                  "the background, as process %d",
                  (int)background);
    if (!collector->recording || !collector->recording->path ||
        !writer_is_file(collector->recording->writer))
        return;
    message_print("the trace is finished when they end, or by: holdup stop %d",
                  (int)(watched ? watched : background));
    headline_print_next(collector->recording->path);
}

// Returns only if the collector has to stay in this process.
static void go_to_background(struct collector *collector, const struct relay *relay)
{
    // The end of PID 1 kills the rest of its namespace.
    if (getpid() == 1)
        return;
    if (collector->recording)
        recording_flush(collector->recording);
    pid_t background = collector_fork(collector);
    if (background > 0) {
        // The caller may kill this process group as soon as it has the status.
        while (getsid(background) != background && procfs_is_alive(background))
            usleep(DETACH_PAUSE_US);
        tell_of_background(collector, background);
        _exit(relay_exit_status(relay));
    }
    if (background == 0) {
        setsid();
        descriptors_silence(STDERR_FILENO);
        detached_serve(collector);
        _exit(0);
    }
}

static int collect(struct collector *collector, struct program *program, struct witnesses witnesses)
{
    struct relay relay;
    struct collector_result result;
    struct collect_options options = collector->options;
    relay_start(&relay, collector, program, witnesses);
    while (!relay.has_ended)
        collector_step(collector);
    uint64_t deadline = clock_now() + LINGER;
    while (!collector_is_idle(collector) && !relay.asked_to_quit && clock_now() < deadline)
        collector_step(collector);
    relay_stop(&relay);
    if (images_are_left(collector->images))
        go_to_background(collector, &relay);
    collector_close(collector, &result);
    headline_print(&result, &options, relay.wait_status);
    free(result.path);
    return relay_exit_status(&relay);
}

static struct collector *open_for(struct program *program, const struct collect_options *options,
                                  struct failure *failure)
{
    struct session session;
    if (!session_create(&session, options->region_bytes, failure) ||
        !program_fork(program, session.value, failure)) {
        session_destroy(&session);
        return NULL;
    }
    struct collector *collector =
        entrance_open(options, &session, program->command[0], program->pid, failure);
    if (!collector)
        program_cancel(program);
    return collector;
}

int record_command(const struct collect_options *options, char *const *command)
{
    struct failure failure;
    struct program program;
    if (!libraries_preload(options->jemalloc, &failure))
        return fail(&failure, STATUS_RECORDER_FAILED);
    descriptors_fill_standard();
    program_prepare(&program, command);
    struct witnesses witnesses = witnesses_start(command);
    if (options->follows_daemon)
        prctl(PR_SET_CHILD_SUBREAPER, 1);
    struct collector *collector = open_for(&program, options, &failure);
    if (!collector)
        return fail(&failure, STATUS_RECORDER_FAILED);
    int status = program_release(&program, &failure);
    if (status) {
        collector_close(collector, NULL);
        return fail(&failure, status);
    }
    collector_begin(collector);
    images_set_first(collector->images, program.pid, command[0]);
    // Whoever is at the other end of a pipe must notice when the program closes it.
    descriptors_silence(STDIN_FILENO);
    descriptors_silence(STDOUT_FILENO);
    descriptors_close_inherited();
    headline_print_control(options, program.pid);
    return collect(collector, &program, witnesses);
}
