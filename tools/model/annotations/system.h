// What the program has told of its machine: CPUs, context switches, wake-ups, load and power.
//
// A thread's time on a CPU is known only between the switch to it and the switch from it, so the
// figures cover just the switches that were supplied. Times are on CLOCK_MONOTONIC.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "tools/model/keyed.h"
#include "tools/model/model.h"

// Checkpoints hold each `state` and each `totals` as words: only append.
struct system_cpu {
    struct {
        uint64_t id;
        uint64_t has_topology, package, die, core;
        uint64_t tid, since; // `since` is 0 before the first switch.
    } state;
    struct {
        uint64_t switches, wakeups, busy_ns, idle_ns;
    } totals;
};

struct system_thread {
    struct {
        uint64_t tid;
        uint64_t pid, process_name; // 0 where no link was supplied.
        uint64_t has_run, last_cpu;
        uint64_t left_at, left_for; // When it last left a CPU (0 while it runs), and the reason.
        uint64_t woken_at;          // 0 unless it waits for a CPU.
    } state;
    struct {
        uint64_t runs, cpu_ns, migrations;
        uint64_t wakeups, timed_wakeups, wake_latency_ns, longest_wake_latency_ns;
    } totals;
};

// Why threads left a CPU.
struct system_reason {
    struct {
        uint64_t name;
    } state;
    struct {
        uint64_t switches, off_cpu_ns;
    } totals;
};

struct system_waker {
    struct {
        uint64_t waker_tid, tid;
    } state;
    struct {
        uint64_t wakeups;
    } totals;
};

struct system_domain {
    struct {
        uint64_t name, last_time;
    } state;
    struct {
        uint64_t readings, microjoules;
        uint64_t timed_microjoules, timed_ns; // Leave out the first reading, which has no start.
        double most_watts;
    } totals;
};

struct system_load {
    uint64_t readings;
    double sum, least, most, last; // In percent.
};

struct system {
    struct model *model;
    KEYED(struct system_cpu) cpus;
    KEYED(struct system_thread) threads;
    KEYED(struct system_reason) reasons;
    KEYED(struct system_waker) wakers;
    KEYED(struct system_domain) domains;
    struct system_load load;
};

// model_attach returns a struct system.
extern const struct model_part system_part;
