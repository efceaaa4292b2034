// Gives two threads that feed each other separate cores, for as long as that pays.
//
// Schedulers like to wake a thread on the core of its waker, where the two would only take turns.
// But on a busy machine a thread that cannot move waits for its core, and holds the other one up.
#pragma once

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

struct core_split {
    cpu_set_t cores; // As they were.
    int64_t idle_ns; // Wall time less the process's CPU time, at the start.
};

// False where the calling thread has only one core.
bool core_split_prepare(struct core_split *split);
// The calling thread and the other one get every other core each.
void core_split_begin(struct core_split *split, pthread_t other);
// False once one thread alone would have done the work of both sooner. It costs a system call.
bool core_split_pays(const struct core_split *split);
// Gives the calling thread its cores back.
void core_split_end(const struct core_split *split);
