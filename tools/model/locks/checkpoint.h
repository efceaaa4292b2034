// The checkpoint records of the locks part. They are part of the file format.
//
// A record is its kind and then numbers, and refers only to earlier records: to groups and sites by
// their position, and to locks, regions and nodes by their serial. Under a filter that the totals
// cannot pass, loading keeps only what is open, and counts time from the checkpoint on.
#pragma once

#include "tools/model/locks/state.h"
#include "tools/model/record_fields.h"

enum lock_record {
    LOCK_RECORD_TOTALS = 1,
    LOCK_RECORD_GROUP,
    LOCK_RECORD_SITE,
    LOCK_RECORD_STALL,
    LOCK_RECORD_ORDER_CYCLE,
    LOCK_RECORD_DEADLOCK,
    // checkpoint_open.c
    LOCK_RECORD_REGION,
    LOCK_RECORD_LOCK,
    LOCK_RECORD_THREAD, // The holds that follow are its own, oldest first.
    LOCK_RECORD_HOLD,
    // checkpoint_order.c
    LOCK_RECORD_NODE,
    LOCK_RECORD_EDGE,
    // checkpoint_open.c
    LOCK_RECORD_SUSPENDED_WAIT, // Follows its thread.
    LOCK_RECORD_ALIAS,
    // waits/checkpoint.c
    LOCK_RECORD_WAIT_SITE,
    LOCK_RECORD_WAIT_AROUND,
    LOCK_RECORD_WAKER,
};

#define LOCK_TIME_FIELD(fields, member) FIELDS_CHECKED(fields, member, (fields)->model->now)

// Both take and return NULL for none.
struct lock_group *lock_group_field(struct fields *fields, const struct lock_group *group);
struct lock_site *lock_site_field(struct fields *fields, const struct lock_site *site);

// Each loader ignores the kinds that are not its own.
void lock_save_open(struct lock_state *state);
void lock_load_open(struct lock_state *state, struct fields *fields, uint64_t kind);
void lock_save_order(struct lock_state *state);
void lock_load_order(struct lock_state *state, struct fields *fields, uint64_t kind);
