// What ties watched processes to their collector: a shared region, and the sockets' names.
//
// The region's memfd carries the session's name, which is how a control command gets from a pid to
// the socket. The name is public; the token is known only to the watched processes.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "runtime/shared/wire/handshake.h"
#include "tools/trace/failure.h"

#define SESSION_PREFIX "holdup-"
#define CONTROL_SUFFIX ".control"

enum { SESSION_NAME_DIGITS = 16, SESSION_NAME_BYTES = sizeof SESSION_PREFIX + SESSION_NAME_DIGITS };

struct session {
    char name[SESSION_NAME_BYTES];
    char value[SESSION_BYTES]; // For SESSION_VARIABLE.
    int memfd;
    void *region;
    size_t region_size;
};

bool session_create(struct session *session, size_t region_size, struct failure *failure);
void session_destroy(struct session *session);

// Fills in the abstract address of `name` and `suffix`, and returns its length.
socklen_t session_address(const char *name, const char *suffix, struct sockaddr_un *address);
