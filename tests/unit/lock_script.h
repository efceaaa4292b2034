// Histories of lock events for the unit tests, and their replay through the model.
#pragma once

#include "tools/model/locks/locks.h"

enum { SCRIPT_IDS = 64, SCRIPT_MODULE_START = 0x1000, SCRIPT_MODULE_END = 0x10000 };

// Process 1 has one module, so that locks in it are told apart by their addresses.
struct lock_script {
    ARRAY(struct event) events;
    uint64_t time;
    uint32_t process;
    enum recording_mode mode;
};

struct lock_replay {
    struct catalog *catalog;
    struct model *model;
    struct locks *locks;
};

struct lock_script script_begin(enum recording_mode mode);
// `value` is the stack, name or location, or the error of a LOCK_WAIT_END.
struct event *script_add(struct lock_script *script, uint32_t thread, enum event_type type,
                         uint64_t address, uint64_t value, unsigned detail);
// The child becomes the script's process.
void script_fork(struct lock_script *script);

struct lock_replay lock_replay_begin(const struct lock_script *script,
                                     const struct model_filter *filter);
// Applies the events from `first` on, and finishes the model at the script's time.
void lock_replay_rest(struct lock_replay *replay, const struct lock_script *script, size_t first);
struct lock_replay lock_replay_whole(const struct lock_script *script,
                                     const struct model_filter *filter);
// The events before `cut` reach the model through a checkpoint.
struct lock_replay lock_replay_from_checkpoint(const struct lock_script *script, size_t cut,
                                               const struct model_filter *filter);
void lock_replay_free(struct lock_replay *replay);

// Leaves out the holds and waits that are still open.
struct lock_counts lock_group_counts(const struct lock_group *group);
// Summed over all groups.
struct lock_counts locks_totals(const struct locks *locks);
struct lock_counts counts_of_stack(const struct locks *locks, uint32_t stack);
