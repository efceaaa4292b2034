// The threads part of the model: each thread's life as time on a CPU, waiting for one, and asleep.
//
// The kernel counts the first two, and sleep is the rest, so the three add up to the life. Stacks
// come from samples. A sleep that lasts for several looks is exact to within one of them.
#pragma once

#include "tools/model/model.h"
#include "tools/model/threads/activity.h"

// A stretch of one thread's life. Within it, the order of the three kinds of time is unknown.
struct thread_span {
    uint64_t start, end;
    struct time_spent time;
    uint32_t running_stack, queued_stack;
    struct activity_place sleep;
};

// Time asleep that has been put down to one sighting. A sighting may get several.
struct thread_sleep {
    struct activity_place place;
    uint64_t object; // A futex's address, or a descriptor.
    uint64_t seen_at;
    uint64_t length_ns; // Within the window.
    uint64_t told_ns;   // The sum of the lengths that observers have had.
    uint64_t sure_ns;   // For how long it is known to have lasted.
    bool is_hooked;     // See is_in_hooked_wait.
    bool is_first;
    bool is_last; // It still slept when the trace ended.
};

// Each function is optional, and sees only what passes the filters.
struct thread_observer {
    void (*span)(void *context, struct model_thread *thread, const struct thread_span *span);
    void (*sleep)(void *context, struct model_thread *thread, const struct thread_sleep *sleep);
    void *context;
};

struct threads {
    struct activity all;
    uint64_t period_ns; // 0 if threads were not sampled.
    uint64_t cpus;      // That the collector may run on.
    unsigned lacks;     // sampling_lacks
    uint64_t perf_error, counters;
    uint64_t lost_samples;
    uint64_t process_cpu_ns; // Of the whole processes, so with threads that no look saw.
    uint64_t throttled_ns, quota_millicpus; // Of the processes' cgroups.
    // Optional, and set by the part that knows.
    bool (*is_in_hooked_wait)(const struct model_thread *thread);
    bool keeps_history; // Set it before the first event, for threads_explain.
};

// model_attach returns a struct threads.
extern const struct model_part threads_part;

// Only before the first event.
void threads_observe(struct threads *threads, struct thread_observer observer);
// For a model that has not finished: counts the sleeps that go on, up to now.
void threads_catch_up(struct threads *threads);

// NULL for a thread that was never sampled.
const struct activity *thread_activity(const struct model_thread *thread);
// Where it sleeps just now, or did at the end; NULL if it is awake.
const struct thread_sleep *thread_sleep(const struct model_thread *thread);
// An event has told of the wait that the thread sleeps in, as a hook would have before the sleep.
void thread_sleep_set_hooked(struct model_thread *thread);

// Of its latest sample or sleep; 0 for none.
uint32_t thread_last_stack(const struct model_thread *thread);

// Adds what the thread did between two times, up to now, to the account of that key. Short
// stretches are ignored. Accounts are whole once the model has finished, and are in no checkpoint.
void threads_explain(struct threads *threads, const struct model_thread *thread, uint64_t start,
                     uint64_t end, uint64_t key);
// NULL where nothing is known.
const struct activity *threads_explanation(const struct threads *threads, uint64_t key);
