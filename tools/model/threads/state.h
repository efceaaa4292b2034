// What the files of the threads part share.
#pragma once

#include "tools/model/threads/history.h"

struct ledger {
    struct activity activity;
    bool has_begun, is_closed, is_asleep;
    bool sleep_counts; // Passed the zone filter when it was seen.
    uint64_t until;    // All before this is accounted for, but for the balance.
    // Time that the kernel has not counted, and that no sleep has been given yet. It may be
    // negative, since the kernel counts late.
    int64_t balance;
    struct thread_sleep sleep; // The last one.
    uint32_t running_stack, last_stack;
    uint64_t sampled_at, sampled_ns; // The last sample, and the weight of those since `until`.
    struct history history;
};

struct threads_state {
    struct threads public;
    struct model *model;
    ARRAY(struct thread_observer) observers;
    struct accounts accounts;
    unsigned explained; // A bit for each account_kind that is being kept.
};

struct ledger *ledger_of(struct model_thread *thread);

void threads_save(void *state);
void threads_load(void *state, struct cursor *record);
