// What the findings about contended locks have in common.
#pragma once

#include "tools/report/findings/inquiry.h"

enum {
    MILLISECOND = 1000000,
    LEAST_WAIT_NS = 20 * MILLISECOND,
    // A lock that is waited for much is hot below this median hold, and held for long above it.
    SHORT_HOLD_NS = MILLISECOND / 10,
    HOT_WAITS = 20,
    HABITUAL_HOLDS = 10,
};

static const double least_hot_share = 0.1;

typedef void lock_judge(struct inquiry *, const struct lock_row *, const lock_uses *holders);

// Calls `judge` for the most waited for locks, with their holders merged by caller.
void lock_holders_judge(struct inquiry *inquiry, lock_judge *judge);
// Whether most of the waiting came while the holders themselves waited.
bool lock_holders_mostly_wait(struct inquiry *inquiry, const struct lock_row *row);
bool lock_wait_matters(struct inquiry *inquiry, uint64_t waiting);
// Whether most of the waiting was in long waits that never ended.
bool lock_waits_hang(uint64_t unfinished, uint64_t unfinished_ns, uint64_t wait_ns);
bool lock_starves_writer(const struct lock_row *row);
bool futex_deadlock_is_likely(struct inquiry *inquiry);
// Both are true of an abandoned lock too.
bool lock_group_is_deadlocked(struct inquiry *inquiry, const struct lock_group *group);
bool lock_is_deadlocked(struct inquiry *inquiry, const struct lock_row *row);
bool lock_is_held_long(struct inquiry *inquiry, const struct lock_row *row,
                       const struct lock_use *holder);
