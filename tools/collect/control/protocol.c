#include "tools/collect/control/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tools/collect/process/procfs.h"
#include "tools/collect/session.h"

enum { CLIENT_PATIENCE_SECONDS = 60, REPLY_PATIENCE_SECONDS = 20 };

void control_send_reply(int connection, enum control_outcome outcome, const char *text)
{
    struct control_reply reply = {.outcome = outcome};
    snprintf(reply.text, sizeof reply.text, "%s", text);
    send(connection, &reply, sizeof reply, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void set_timeout(int connection, int direction, time_t seconds)
{
    struct timeval timeout = {.tv_sec = seconds};
    setsockopt(connection, SOL_SOCKET, direction, &timeout, sizeof timeout);
}

void control_make_patient(int connection)
{
    fcntl(connection, F_SETFL, 0);
    set_timeout(connection, SO_SNDTIMEO, CLIENT_PATIENCE_SECONDS);
}

struct control_name control_name_of_outside(pid_t pid)
{
    struct control_name name;
    snprintf(name.text, sizeof name.text, SESSION_PREFIX "outside-%d-%" PRIu64, pid,
             procfs_start_ticks(procfs_entry(pid)));
    return name;
}

static int connect_here(const char *session)
{
    struct sockaddr_un address;
    socklen_t length = session_address(session, CONTROL_SUFFIX, &address);
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connection < 0)
        return -1;
    set_timeout(connection, SO_SNDTIMEO, REPLY_PATIENCE_SECONDS);
    if (connect(connection, (struct sockaddr *)&address, length) == 0)
        return connection;
    close(connection);
    return -1;
}

// Abstract sockets belong to a network namespace, and a container has its own. It takes root.
static int connect_in_namespace_of(pid_t entry, const char *session)
{
    int own = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
    int other = procfs_open(entry, "ns/net"), connection = -1;
    if (own >= 0 && other >= 0 && setns(other, CLONE_NEWNET) == 0) {
        connection = connect_here(session);
        setns(own, CLONE_NEWNET);
    }
    if (own >= 0)
        close(own);
    if (other >= 0)
        close(other);
    return connection;
}

// Anybody could take the socket's name once the collector is gone.
static bool is_trusted(int connection, uid_t owner)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           (peer.uid == 0 || peer.uid == owner || peer.uid == geteuid());
}

static int if_trusted(int connection, uid_t owner)
{
    if (connection < 0 || is_trusted(connection, owner))
        return connection;
    close(connection);
    return -1;
}

static int connect_by_region(pid_t entry, uid_t owner, enum procfs_mapping *mapping)
{
    struct procfs_region region;
    *mapping = procfs_find_region(entry, NULL, &region);
    if (*mapping != REGION_MAPPED)
        return -1;
    int connection = connect_here(region.session);
    return if_trusted(connection >= 0 ? connection : connect_in_namespace_of(entry, region.session),
                      owner);
}

static int connect_to_collector(pid_t pid, struct failure *failure)
{
    struct procfs_status status;
    enum procfs_mapping mapping;
    pid_t entry = procfs_entry(pid);
    if (!procfs_status(entry, &status) || status.dead) {
        failure_set(failure, "there is no process %d; look its pid up with ps or pgrep", pid);
        return -1;
    }
    int connection = connect_by_region(entry, status.user, &mapping);
    if (connection < 0)
        connection = if_trusted(connect_here(control_name_of_outside(pid).text), geteuid());
    if (connection >= 0)
        return connection;
    if (mapping == REGION_UNREADABLE && geteuid() != 0)
        failure_set(failure,
                    "no permission to control process %d (%s); run this as its owner or as root",
                    pid, status.name);
    else if (mapping != REGION_MAPPED)
        failure_set(failure,
                    "process %d (%s) is not watched by holdup; to record it, run: holdup attach %d",
                    pid, status.name, pid);
    else
        failure_set(
            failure,
            "process %d (%s) has no collector to talk to. If it has ended, use 'holdup attach'; "
            "if it is in a container, run this there or as root; a program that "
            "calls holdup_start controls its recording itself",
            pid, status.name);
    return -1;
}

bool control_can_reach(pid_t pid)
{
    int connection = connect_to_collector(pid, &(struct failure){0});
    return connection >= 0 && close(connection) == 0;
}

bool control_is_loaded(pid_t pid)
{
    struct procfs_status status;
    enum procfs_mapping mapping;
    pid_t entry = procfs_entry(pid);
    int connection =
        procfs_status(entry, &status) ? connect_by_region(entry, status.user, &mapping) : -1;
    return connection >= 0 && close(connection) == 0;
}

static bool receive_reply(int connection, pid_t pid, struct control_reply *reply,
                          struct failure *failure)
{
    for (size_t done = 0; done < sizeof *reply;) {
        ssize_t size = recv(connection, (char *)reply + done, sizeof *reply - done, 0);
        if (size > 0)
            done += (size_t)size;
        else if (size < 0 && errno == EAGAIN)
            return failure_set(failure,
                               "the collector of process %d does not answer; if it is stopped, "
                               "send it SIGCONT",
                               pid);
        else if (size == 0 || errno != EINTR)
            return failure_set(failure, "the collector of process %d ended before it answered",
                               pid);
    }
    reply->text[sizeof reply->text - 1] = '\0';
    return reply->outcome != CONTROL_REFUSED ||
           failure_set(failure, "process %d: %.900s", pid, reply->text);
}

static int exchange(int connection, pid_t pid, const struct control_request *request,
                    struct control_reply *reply, struct failure *failure)
{
    if (connection < 0)
        return -1;
    // A refusal may come first, and is still there to be read if this fails.
    send(connection, request, sizeof *request, MSG_NOSIGNAL);
    // Only a stop has work to do before its reply.
    set_timeout(connection, SO_RCVTIMEO,
                request->kind == CONTROL_STOP || request->kind == CONTROL_LEAK_CHECK
                    ? 0
                    : REPLY_PATIENCE_SECONDS);
    if (receive_reply(connection, pid, reply, failure)) {
        set_timeout(connection, SO_RCVTIMEO, 0);
        return connection;
    }
    close(connection);
    return -1;
}

int control_ask(pid_t pid, enum control_kind kind, const char *output, struct control_reply *reply,
                struct failure *failure)
{
    struct control_request request = {.version = CONTROL_VERSION, .kind = kind};
    if (output && strlen(output) >= sizeof request.output) {
        failure_set(failure, "the output's path is too long");
        return -1;
    }
    snprintf(request.output, sizeof request.output, "%s", output ? output : "");
    return exchange(connect_to_collector(pid, failure), pid, &request, reply, failure);
}

int control_ask_own(const char *session, enum control_kind kind, struct control_reply *reply)
{
    struct control_request request = {.version = CONTROL_VERSION, .kind = kind};
    return exchange(connect_here(session), 0, &request, reply, &(struct failure){0});
}
