// What /proc tells of one thread, without stopping it: its times, and the call that it sleeps in.
#pragma once

#include "tools/collect/sampling/unwind.h"

struct task {
    pid_t entry;
    int times_file, call_file; // Kept open where descriptors are plenty; else -1.
};

struct task_times {
    uint64_t cpu_ns, run_queue_ns;
    uint64_t slices; // While this stays the same, so does a sleep.
};

enum task_state {
    TASK_AWAKE,
    TASK_ASLEEP,
    TASK_HIDDEN, // Asleep, but the collector may not trace it.
    TASK_ENDED,
};

enum { ARGUMENT_COUNT = 6 };

struct task_sleep {
    enum sleep_kind kind;
    long number; // Of the system call; -1 for none.
    const char *call;
    uint64_t object; // A futex's address, or a descriptor.
    uint64_t arguments[ARGUMENT_COUNT];
    struct stopped_thread thread;
};

struct task task_of(pid_t entry);
void task_close(struct task *task);

// False once the thread is gone.
bool task_read_times(struct task *task, struct task_times *times);
enum task_state task_read_state(struct task *task, struct task_sleep *sleep);
// The same for a single look.
enum task_state task_look(pid_t entry, struct task_sleep *sleep);
