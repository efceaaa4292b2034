#include "tools/collect/entrance.h"

#include <stdio.h>
#include <string.h>

#include "tools/collect/control/server.h"

void entrance_refuse(int connection, const char *reason)
{
    struct welcome welcome = {.version = HANDSHAKE_VERSION};
    snprintf(welcome.refusal, sizeof welcome.refusal, "%s", reason);
    send(connection, &welcome, sizeof welcome, MSG_DONTWAIT | MSG_NOSIGNAL);
}

bool entrance_receive(int connection, struct hello *hello)
{
    if (recv(connection, hello, sizeof *hello, 0) == sizeof *hello &&
        hello->version == HANDSHAKE_VERSION)
        return true;
    entrance_refuse(connection, "libholdup.so and its collector are of different versions");
    return false;
}

bool entrance_send(int connection, const struct welcome *welcome, int descriptor)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof descriptor)] = {0};
    struct iovec body = {(void *)welcome, sizeof *welcome};
    struct msghdr message = {.msg_iov = &body,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    *rights = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof descriptor), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
    message.msg_controllen = descriptor < 0 ? 0 : sizeof control;
    return sendmsg(connection, &message, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

void entrance_welcome(struct collector *collector, int connection, pid_t pid)
{
    if (listener_peer_has_left(connection)) {
        images_missed(collector->images, pid);
        return;
    }
    struct welcome welcome = {.version = HANDSHAKE_VERSION,
                              .process = images_greet(collector->images, pid),
                              .region_size = collector->session.region_size};
    if (!welcome.process) {
        entrance_refuse(connection, "");
        return;
    }
    memcpy(welcome.session, collector->session.value, sizeof welcome.session);
    collector_name_awaited_exit(collector);
    entrance_send(connection, &welcome, collector->session.memfd);
    images_inspect(collector->images, welcome.process);
}

// Takes the same time wherever they differ.
static bool is_same_session(const char *expected, const char *given)
{
    unsigned difference = 0;
    for (size_t i = 0, length = strlen(expected); i <= length; i++)
        difference |= (unsigned char)(expected[i] ^ given[i]);
    return !difference;
}

static void serve(void *context, int connection, const struct ucred *peer)
{
    struct collector *collector = context;
    struct hello hello;
    if (!entrance_receive(connection, &hello))
        return;
    if (is_same_session(collector->session.value, hello.session))
        entrance_welcome(collector, connection, peer->pid);
    else
        entrance_refuse(connection, "the token in " SESSION_VARIABLE " is wrong");
}

// A service may drop root and then start programs, which belong to the recording all the same.
static bool admits(void *context, int connection, const struct ucred *peer)
{
    struct collector *collector = context;
    if (listener_peer_is_owner(peer) || images_is_family(collector->images, peer->pid))
        return true;
    entrance_refuse(connection, "the recording in " SESSION_VARIABLE " belongs to another user");
    return false;
}

struct collector *entrance_open(const struct collect_options *options,
                                const struct session *session, const char *program, pid_t pid,
                                struct failure *failure)
{
    struct collector *collector = collector_open(options, session, program, pid, failure);
    if (!collector)
        return NULL;
    collector->entrance =
        listener_create(collector->poller, session->name, "", SOCK_SEQPACKET,
                        (struct listener_handler){collector, admits, serve}, failure);
    collector->control =
        collector->entrance ? server_listen(collector, session->name, failure) : NULL;
    if (collector->control)
        return collector;
    collector_close(collector, NULL);
    return NULL;
}
