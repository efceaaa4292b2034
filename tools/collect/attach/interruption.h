// What a stop would do to a thread's system call, and how to spare the call.
#pragma once

#include <sys/user.h>

#include "tools/collect/attach/remote.h"
#include "tools/collect/sampling/task.h"

// A thread that has been seen out of such calls for this long is taken to make none.
enum { DIVISIBLE_WATCH_US = 20000, DIVISIBLE_POLL_US = 200 };

// Whether the thread sleeps in a call that a stop would end with only a part of its bytes.
bool interruption_divides(pid_t entry, const struct task_sleep *sleep);

struct interruption {
    pid_t entry;
    uint64_t slept_ms; // Of a timeout that can be shortened; else 0.
    uint64_t switches;
};

// Before the stop.
struct interruption interruption_prepare(pid_t entry);
// As registers_undo_interruption, and epoll_wait gets what was left of its timeout.
bool interruption_undo(const struct interruption *before, struct user_regs_struct *registers);
// The registers with which the thread would make its call anew after a sigreturn.
struct user_regs_struct interruption_start_anew(const struct remote *remote,
                                                const struct user_regs_struct *registers);
