// For the API's long calls: what they allocate is not the program's, and a cancellation would leave
// them half done.
#pragma once

#include <errno.h>

#include "runtime/thread.h"

struct undisturbed {
    struct silence silence;
    int saved_errno, cancel_state;
};

static inline struct undisturbed begin_undisturbed(void)
{
    struct undisturbed before = {.saved_errno = errno};
    session_control();
    before.silence = thread_silence();
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before.cancel_state);
    return before;
}

static inline void end_undisturbed(struct undisturbed before)
{
    pthread_setcancelstate(before.cancel_state, NULL);
    thread_unsilence(before.silence);
    errno = before.saved_errno;
}
