// For a collector, which keeps all signals blocked, while it waits for something else.
#pragma once

#include <signal.h>
#include <stdbool.h>

// How often such a wait looks.
enum { QUIT_CHECK_MS = 1000 };

static inline bool quit_is_pending(void)
{
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGTERM) || sigismember(&pending, SIGINT) ||
           sigismember(&pending, SIGHUP) || sigismember(&pending, SIGQUIT);
}
