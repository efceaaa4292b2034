// Samples of running threads, from the kernel's perf events.
//
// A thread that is followed passes its events on to the threads and processes that it starts. All
// write to one ring for each CPU.
#pragma once

#include "tools/collect/sampling/unwind.h"

struct perf_sample {
    uint64_t time; // CLOCK_MONOTONIC.
    pid_t pid, tid;
    // The followed thread whose events took it. A thread may have inherited those of several.
    pid_t root;
    enum sample_counter counter;
    uint64_t weight;
    struct stopped_thread thread;
};

struct perf;

// `counters` has a bit for each sample_counter besides the CPU. NULL on failure, with errno set.
struct perf *perf_create(uint64_t period_ns, unsigned counters);
void perf_destroy(struct perf *perf);

// False on failure, with errno set.
bool perf_follow(struct perf *perf, pid_t tid);
// Whether time in system calls and faults is sampled too, which takes privilege.
bool perf_sees_kernel(const struct perf *perf);
// Empties the rings, and returns how many samples did not fit since the last call.
uint64_t perf_read(struct perf *perf, void (*take)(void *context, const struct perf_sample *),
                   void *context);

// 0 if this machine and this user can sample by the counter, else an errno value.
int perf_probe(enum sample_counter counter);
