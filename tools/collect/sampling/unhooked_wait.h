// Tells from outside which of glibc's locks, or which thread, a thread has long been waiting for.
//
// No hook reports a wait that began before the recording, or one in a process without the library.
// So this is how a deadlock is seen by whoever comes too late. The model ignores those it knows of.
#pragma once

#include "tools/collect/sampling/task.h"

// Of one sleep. A zeroed one never becomes due.
struct unhooked_wait {
    uint64_t due;
    uint32_t stack, own_tid;
    struct event told; // Its beginning, once that has been noted.
};

typedef bool thread_test(const struct space *space, uint32_t own_tid);

// `asleep` is the THREAD_ASLEEP of the sleep that begins.
void unhooked_wait_begin(struct unhooked_wait *wait, const struct space *space,
                         const struct event *asleep, uint32_t own_tid, uint64_t now);
// For a thread that is still in the same sleep. `lives` says whether the process has a thread.
void unhooked_wait_follow(struct unhooked_wait *wait, struct space *space, struct task *task,
                          thread_test *lives, uint64_t now);
void unhooked_wait_end(struct unhooked_wait *wait, const struct space *space, uint64_t now);
