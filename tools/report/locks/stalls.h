// Holders that stood still, added up by the rows of the lock held and of the lock awaited.
#pragma once

#include "tools/report/locks/rows.h"

struct stall_sum {
    const struct lock_row *held, *awaited;
    bool on_condition;
    uint64_t count, stalled_ns, blocked_ns;
    const struct lock_stall *worst;
};

typedef ARRAY(struct stall_sum) stall_sums;

// The caller frees the result with ARRAY_FREE.
stall_sums stall_sums_create(const struct lock_rows *rows);
// Follows a wait for a lock through holders that mostly waited in turn, and returns the last link.
// `length` gets the number of links.
const struct stall_sum *stall_chain_end(const stall_sums *sums, const struct stall_sum *first,
                                        size_t *length);
// How much of the waiting for a row's locks came while their holders stood still.
uint64_t stall_blocked_ns(const stall_sums *sums, const struct lock_row *row);
