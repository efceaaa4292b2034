// Tells whether a thread that waits for input does so on a connection that its process accepted, or
// on one that it made. A silent client leaves a server idle, while a silent server holds it up.
//
// The kernel's tables of sockets are slow to read, so the first answer for a call stack stands.
#pragma once

#include "tools/collect/sampling/task.h"

// A zeroed one is empty.
struct socket_sides {
    struct map by_stack, by_inode;
    uint64_t spent_ns, first_look;
};

// SLEEP_FOR_CLIENT or SLEEP_FOR_SERVER; both for a socket that was not found; else 0.
unsigned socket_side_of(struct socket_sides *sides, const struct space *space,
                        const struct task_sleep *sleep, uint32_t stack);
void socket_sides_free(struct socket_sides *sides);
