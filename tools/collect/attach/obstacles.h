// What stands in the way of attaching to a process. Nothing here changes the process.
#pragma once

#include "runtime/shared/base/buffer.h"
#include "tools/collect/attach/remote.h"
#include "tools/trace/failure.h"

#define SIGNAL_BIT(signal) (UINT64_C(1) << ((signal)-1))

// Whether the process exists and this user may look into it. The failure is a whole message.
bool obstacles_allow_watching(pid_t pid, struct failure *failure);
// The same for tracing, which another tracer rules out.
bool obstacles_allow_tracing(pid_t pid, struct failure *failure);

// For these the failure goes on from the program's name.
bool obstacles_allow_program(const struct remote *remote, bool despite_seccomp,
                             struct failure *failure);
// `status` is the thread's file of that name.
bool obstacles_allow_thread(const struct buffer *status, bool despite_seccomp,
                            struct failure *failure);
// A garbage collector may stop the holder of malloc's lock, and then wait for this thread to take
// its signal, which it does not while it loads.
bool obstacles_allow_loading(const struct buffer *status, struct failure *failure);
