// What control commands and the collector say over the session's control socket, a stream.
//
// The client sends one request and gets one reply. After a reply that grants a snapshot or a feed,
// the rest of the stream is a trace. So the client writes a snapshot itself, with its own rights
// and in its own view of the file system.
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "tools/trace/failure.h"

enum { CONTROL_VERSION = 1 };

enum control_kind {
    CONTROL_START,
    CONTROL_STOP,
    CONTROL_SNAPSHOT,
    CONTROL_FEED,          // Leaves standby for as long as it is open.
    CONTROL_FEED_FROM_NOW, // Without the history. Refused in standby.
    CONTROL_FEED_PASSIVE,  // Only while a trace or a flight ring is being filled.
    CONTROL_LEAK_CHECK,    // `output` is the pid.
    CONTROL_KINDS,
};

struct control_request {
    uint32_t version;
    uint32_t kind;
    char output[PATH_MAX]; // For CONTROL_START: an absolute path, or empty.
};

enum control_outcome {
    CONTROL_REFUSED,
    CONTROL_GRANTED,
    CONTROL_GRANTED_WITHOUT_HISTORY,
    CONTROL_IN_STANDBY, // Only for CONTROL_FEED_PASSIVE.
};

struct control_reply {
    uint32_t outcome;
    char text[PATH_MAX]; // Why it was refused, the path of the trace, or a feed's opening time.
};

// Never waits.
void control_send_reply(int connection, enum control_outcome outcome, const char *text);
// Lets a fork of the collector wait for a slow client, though not for ever.
void control_make_patient(int connection);

// No region leads to a collector that looks on from outside, so it also listens by this name.
struct control_name {
    char text[64];
};
struct control_name control_name_of_outside(pid_t pid);
// Whether a collector has this process in any way, and whether one has its library in it.
bool control_can_reach(pid_t pid);
bool control_is_loaded(pid_t pid);

// Finds the collector of a watched process, and waits for its reply. Returns the connection, or -1.
int control_ask(pid_t pid, enum control_kind kind, const char *output, struct control_reply *reply,
                struct failure *failure);
// The same for a fork of the collector, which knows the session's name.
int control_ask_own(const char *session, enum control_kind kind, struct control_reply *reply);
