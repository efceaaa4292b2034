// Borrows one thread of another process to make calls, and gives it back as it was.
//
// The caller may be killed between any two steps. So the thread's state lies on its own stack as a
// signal frame, and each call returns into sigreturn: left alone, the thread finishes the call,
// makes the deferred ones and goes home. No breakpoint is set and no code is written.
#pragma once

#include "runtime/shared/base/array.h"
#include "tools/collect/attach/glibc.h"
#include "tools/collect/attach/interruption.h"
#include "tools/collect/attach/signal_frame.h"

enum { HIJACK_VECTOR_BYTES = 16 << 10 };

struct hijack {
    const struct remote *remote;
    const struct glibc *glibc;
    pid_t tid;
    struct interruption interruption;
    struct standing standing;

    // A descriptor that the next open of a missing file returns, and that is then -1 again.
    long stand_in;

    bool is_away, is_lost;
    struct user_regs_struct home;
    uint64_t home_mask, mask;
    char vectors[HIJACK_VECTOR_BYTES];
    size_t vector_bytes;
    // What the thread would do by itself, from the last to the first.
    ARRAY(struct way_back {
        uint64_t frame;
        struct remote_call call;
    })
    ways;
};

// After signal_frame_prepare. False with errno set. A system call that the stop interrupts will be
// made again.
bool hijack_stop(struct hijack *hijack, const struct remote *remote, const struct glibc *glibc,
                 pid_t tid, struct interruption interruption);
// Makes the deferred calls, and lets the thread go on. Once after each stop.
void hijack_release(struct hijack *hijack);

// Comes before any call. The thread's stack must have a signal frame's room above `stack_floor`.
// The calls run on a stack of their own. Returns the address of a zeroed page for their data, or 0.
uint64_t hijack_depart(struct hijack *hijack, uint64_t stack_floor, uint64_t blocked_signals);
// All are false or negative once the thread is lost. A function's result is not to be had.
bool hijack_call(struct hijack *hijack, struct remote_call call);
long hijack_system_call(struct hijack *hijack, struct remote_call call);
bool hijack_defer(struct hijack *hijack, struct remote_call call);
// For a function with many system calls, which runs at full speed: it must write to the peer of
// `socket`, and then read from it.
bool hijack_call_until_answer(struct hijack *hijack, struct remote_call call, int socket);
