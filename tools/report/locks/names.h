// Names the model's groups of locks, and decides which of them belong in one row.
#pragma once

#include "tools/report/locks/rows.h"

struct lock_group_entry {
    char *exact_name;
    char *name;    // In a leader: the row's. It has no offset where the row is a table of locks.
    size_t leader; // The group that names the row: the one with the lowest offset.
    size_t row;    // In a leader: the row's index plus one, or 0.
    bool is_table; // In a leader: the row has locks at several places of one variable or block.
};

// One entry for each group. lock_names_destroy frees them.
struct lock_group_entry *lock_names_create(struct analysis *analysis, const struct locks *locks);
void lock_names_destroy(struct lock_group_entry *entries);
// The file name of the allocator library whose own locks these are, or NULL.
const char *lock_allocator_of(struct analysis *analysis, const struct lock_origin *origin);
