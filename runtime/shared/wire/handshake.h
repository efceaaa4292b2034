// How a new program image gets the shared region from its collector. Forked children inherit it.
//
// The image connects to an abstract SOCK_SEQPACKET socket and sends a hello. It receives a welcome,
// with the region's sealed memfd unless it is refused, and closes both descriptors.
//
// With no SESSION_VARIABLE in its environment, the image starts `holdup collect` instead: detached,
// with /dev/null on descriptors 0 to 2, one end of a socket pair on COLLECTOR_DESCRIPTOR, and its
// own environment less LD_PRELOAD. The same exchange runs over that pair, with an empty session.
//
// `holdup attach` makes a thread call ATTACH_ENTRY with one end of a socket pair, while it holds
// the loader's lock. The welcome is there already: with a process number to attach, or with 0 to
// detach from the session that it names. The thread answers with an int32_t, which is 0 or a
// negative errno value, and returns once the other end is shut down.
#pragma once

#include <stdint.h>

// Its value is the socket's name (without the leading NUL), a colon and the token. With the value
// SESSION_NONE the library only passes calls through, as the children of --no-children do.
#define SESSION_VARIABLE "HOLDUP_SESSION"
#define SESSION_NONE "none"
#define ATTACH_ENTRY "holdup_attach_entry"

enum {
    HANDSHAKE_VERSION = 2, // Also covers the region's layout.
    SESSION_BYTES = 96,
    COLLECTOR_DESCRIPTOR = 3,
    HANDSHAKE_TIMEOUT_MS = 3000,
};

struct hello {
    uint32_t version;
    char session[SESSION_BYTES];
};

struct welcome {
    uint32_t version;
    uint32_t process; // From drain_reserve_process; 0 if refused.
    uint64_t region_size;
    char session[SESSION_BYTES]; // What the first image puts into its environment.
    char refusal[512];           // The image prints this, unless it is empty.
};
