#include "tools/collect/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#include "runtime/shared/base/memory.h"
#include "tools/collect/clock.h"
#include "tools/collect/session.h"

#define SILENCE_LIMIT (10 * SECOND)

enum { ACCEPTS_PER_TURN = 64 };

struct connection {
    struct listener *listener;
    struct poller_source source;
    struct ucred peer;
    uint64_t deadline;
    LIST_ENTRY(connection) link;
};

struct listener {
    struct poller *poller;
    struct poller_source source;
    struct listener_handler handler;
    int spare; // Given up to turn a peer away when descriptors have run out.
    LIST_HEAD(, connection) connections;
};

static void drop(struct connection *connection)
{
    LIST_REMOVE(connection, link);
    poller_close(connection->listener->poller, &connection->source);
    free(connection);
}

static void serve(void *context)
{
    struct connection *connection = context;
    const struct listener_handler *handler = &connection->listener->handler;
    handler->serve(handler->context, connection->source.descriptor, &connection->peer);
    drop(connection);
}

static void admit(struct listener *listener, int descriptor)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
        !listener->handler.admits(listener->handler.context, descriptor, &peer)) {
        close(descriptor);
        return;
    }
    struct connection *connection = memory_zeroed(1, sizeof *connection);
    *connection = (struct connection){.listener = listener,
                                      .source = {descriptor, serve, connection},
                                      .peer = peer,
                                      .deadline = clock_now() + SILENCE_LIMIT};
    LIST_INSERT_HEAD(&listener->connections, connection, link);
    poller_add(listener->poller, &connection->source);
}

// A peer left in the queue would keep the socket readable, and the collector spinning.
static void turn_away(struct listener *listener)
{
    close(listener->spare);
    int descriptor = accept4(listener->source.descriptor, NULL, NULL, SOCK_CLOEXEC);
    if (descriptor >= 0)
        close(descriptor);
    listener->spare = fcntl(listener->source.descriptor, F_DUPFD_CLOEXEC, 0);
}

static void accept_peers(void *context)
{
    struct listener *listener = context;
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        int descriptor =
            accept4(listener->source.descriptor, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (descriptor < 0) {
            if (errno == EMFILE || errno == ENFILE)
                turn_away(listener);
            return;
        }
        admit(listener, descriptor);
    }
}

struct listener *listener_create(struct poller *poller, const char *name, const char *suffix,
                                 int type, struct listener_handler handler, struct failure *failure)
{
    struct sockaddr_un address;
    socklen_t length = session_address(name, suffix, &address);
    int descriptor = socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (descriptor < 0 || bind(descriptor, (struct sockaddr *)&address, length) != 0 ||
        listen(descriptor, SOMAXCONN) != 0) {
        failure_set(failure, "cannot listen on a unix socket: %s", strerror(errno));
        if (descriptor >= 0)
            close(descriptor);
        return NULL;
    }
    struct listener *listener = memory_zeroed(1, sizeof *listener);
    *listener = (struct listener){.poller = poller,
                                  .source = {descriptor, accept_peers, listener},
                                  .handler = handler,
                                  .spare = fcntl(descriptor, F_DUPFD_CLOEXEC, 0)};
    poller_add(poller, &listener->source);
    return listener;
}

void listener_destroy(struct listener *listener)
{
    if (!listener)
        return;
    listener_tick(listener, UINT64_MAX);
    poller_close(listener->poller, &listener->source);
    close(listener->spare);
    free(listener);
}

bool listener_is_busy(struct listener *listener)
{
    accept_peers(listener);
    return !LIST_EMPTY(&listener->connections);
}

void listener_tick(struct listener *listener, uint64_t now)
{
    for (struct connection *each = LIST_FIRST(&listener->connections), *next; each; each = next) {
        next = LIST_NEXT(each, link);
        // A collector that was stopped for a while must not blame the peer.
        char byte;
        bool spoke = recv(each->source.descriptor, &byte, 1, MSG_PEEK) > 0;
        if (now == UINT64_MAX || (now >= each->deadline && !spoke))
            drop(each);
    }
}

bool listener_peer_has_left(int connection)
{
    char more;
    return recv(connection, &more, 1, MSG_PEEK | MSG_DONTWAIT) == 0;
}

bool listener_peer_is_owner(const struct ucred *peer)
{
    return peer->uid == 0 || peer->uid == geteuid();
}
