#include "tools/report/findings/lock_holders.h"

enum { EXAMINED_LOCKS = 32 };

bool lock_wait_matters(struct inquiry *inquiry, uint64_t waiting)
{
    return waiting >= LEAST_WAIT_NS && share_of_run(inquiry, waiting) >= 0.05;
}

bool lock_is_deadlocked(struct inquiry *inquiry, const struct lock_row *row)
{
    ARRAY_FOR_EACH (cycle, &inquiry->locks->locks->deadlocks)
        for (size_t index = 0; index < cycle->length; index++)
            if (lock_rows_find(inquiry->locks, cycle->links[index].group) == row)
                return true;
    return false;
}

void lock_holders_judge(struct inquiry *inquiry, lock_judge *judge)
{
    const struct lock_rows *rows = inquiry->locks;
    uint64_t least = LESSER(rows->locks->trigger_ns ?: UINT64_MAX, LEAST_WAIT_NS);
    for (size_t index = 0; index < LESSER(rows->list.count, (size_t)EXAMINED_LOCKS); index++) {
        const struct lock_row *row = &rows->list.items[index];
        if (!row->matches || row->counts.wait_ns < least || !row->holders.count ||
            lock_is_deadlocked(inquiry, row))
            continue;
        lock_uses holders = lock_uses_by_caller(inquiry->analysis, &row->holders);
        judge(inquiry, row, &holders);
        ARRAY_FREE(&holders);
    }
}

bool lock_holders_mostly_wait(struct inquiry *inquiry, const struct lock_row *row)
{
    return stall_blocked_ns(&inquiry->stalls, row) > row->counts.wait_ns / 2;
}
