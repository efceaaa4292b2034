#include "tools/collect/detached.h"

#include <signal.h>
#include <unistd.h>

#include "tools/collect/clock.h"
#include "tools/collect/descriptors.h"
#include "tools/collect/entrance.h"
#include "tools/text/message.h"

// A supervisor sends SIGTERM to the collector along with the service, whose shutdown belongs in the
// trace. It is shorter than the ten seconds after which container runtimes send SIGKILL.
#define GRACE (8 * SECOND)

static bool is_asked_to_quit(void)
{
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGTERM) || sigismember(&pending, SIGINT);
}

void detached_serve(struct collector *collector)
{
    uint64_t deadline = UINT64_MAX;
    bool has_exited = false;
    collector->options.may_be_killed = true;
    while (!collector_is_idle(collector) && !has_exited && clock_now() < deadline) {
        collector_step(collector);
        has_exited =
            images_end_if_exiting(collector->images, collector_name_awaited_exit(collector));
        if (deadline == UINT64_MAX && is_asked_to_quit())
            deadline = clock_now() + GRACE;
    }
    if (!has_exited && images_tally(collector->images).alive)
        notices_add(&collector->notices,
                    "The collector was told to quit while the program still ran, so the trace ends "
                    "early.");
    collector_close(collector, NULL);
}

void detached_refuse(const char *reason)
{
    // Closing with the hello unread would reset the connection, and lose the reason.
    struct hello hello;
    if (entrance_receive(COLLECTOR_DESCRIPTOR, &hello))
        entrance_refuse(COLLECTOR_DESCRIPTOR, reason);
}

static struct collector *open_for(pid_t pid, const struct collect_options *options,
                                  struct failure *failure)
{
    struct session session;
    if (!session_create(&session, options->region_bytes, failure))
        return NULL;
    struct buffer command = {0};
    procfs_read(procfs_entry(pid), "cmdline", &command);
    struct collector *collector =
        entrance_open(options, &session, (const char *)command.bytes, pid, failure);
    buffer_free(&command);
    return collector;
}

int detached_collect(const struct collect_options *options)
{
    int connection = COLLECTOR_DESCRIPTOR;
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
        message_fail("only libholdup.so runs 'holdup collect'; use 'holdup record'");

    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    descriptors_keep_only(&connection, 1);
    struct hello hello;
    if (!entrance_receive(connection, &hello))
        return STATUS_RECORDER_FAILED;
    struct failure failure;
    struct collector *collector = open_for(peer.pid, options, &failure);
    if (!collector) {
        entrance_refuse(connection, failure.text);
        return STATUS_RECORDER_FAILED;
    }
    collector->options.may_be_killed = true;
    collector_begin(collector);
    images_set_first(collector->images, peer.pid, NULL);
    entrance_welcome(collector, connection, peer.pid);
    close(connection);
    detached_serve(collector);
    return 0;
}
