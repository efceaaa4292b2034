// An abstract socket that checks each peer, and waits for its first message without blocking.
//
// Anybody can connect to an abstract socket, so strangers are turned away before they can use up
// descriptors, and a peer that stays silent is dropped.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

#include "tools/collect/poller.h"
#include "tools/trace/failure.h"

struct listener_handler {
    void *context;
    // May send a refusal before it returns false.
    bool (*admits)(void *context, int connection, const struct ucred *peer);
    // Something can be read. The connection does not block, and is closed afterwards.
    void (*serve)(void *context, int connection, const struct ucred *peer);
};

struct listener;

struct listener *listener_create(struct poller *poller, const char *name, const char *suffix,
                                 int type, struct listener_handler handler,
                                 struct failure *failure);
void listener_destroy(struct listener *listener);

// Accepts whoever is waiting, and tells whether any peer has yet to be served.
bool listener_is_busy(struct listener *listener);
void listener_tick(struct listener *listener, uint64_t now);

// For a connection whose message has been read: whether the peer has given up since.
bool listener_peer_has_left(int connection);
// Whether the peer is root, or the user that runs the collector.
bool listener_peer_is_owner(const struct ucred *peer);
