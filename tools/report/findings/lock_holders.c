#include "tools/report/findings/lock_holders.h"

#include <string.h>

#include "tools/report/waits/runtimes.h"

enum { EXAMINED_LOCKS = 32, LEAST_HANG_NS = 300 * MILLISECOND };

bool lock_wait_matters(struct inquiry *inquiry, uint64_t waiting)
{
    return waiting >= LEAST_WAIT_NS && share_of_run(inquiry, waiting) >= 0.05;
}

bool lock_waits_hang(uint64_t unfinished, uint64_t unfinished_ns, uint64_t wait_ns)
{
    return unfinished && unfinished_ns / unfinished >= LEAST_HANG_NS && unfinished_ns > wait_ns / 2;
}

// The groups of one row share their name's address.
static bool has_hung(struct inquiry *inquiry, const char *name)
{
    const struct lock_rows *rows = inquiry->locks;
    ARRAY_FOR_EACH (cycle, &rows->locks->deadlocks)
        for (size_t index = 0; index < cycle->length; index++)
            if (lock_rows_name(rows, cycle->links[index].group) == name)
                return true;
    ARRAY_FOR_EACH (hang, &rows->locks->abandoned)
        if (lock_rows_name(rows, hang->links->group) == name)
            return true;
    return false;
}

bool lock_group_is_deadlocked(struct inquiry *inquiry, const struct lock_group *group)
{
    return has_hung(inquiry, lock_rows_name(inquiry->locks, group));
}

bool lock_is_deadlocked(struct inquiry *inquiry, const struct lock_row *row)
{
    return has_hung(inquiry, row->name);
}

void lock_holders_judge(struct inquiry *inquiry, lock_judge *judge)
{
    const struct lock_rows *rows = inquiry->locks;
    uint64_t least = LESSER(rows->locks->trigger_ns ?: UINT64_MAX, LEAST_WAIT_NS);
    for (size_t index = 0; index < LESSER(rows->list.count, (size_t)EXAMINED_LOCKS); index++) {
        const struct lock_row *row = &rows->list.items[index];
        if (!row->matches || row->counts.wait_ns < least || !row->holders.count ||
            lock_is_deadlocked(inquiry, row) || lock_starves_writer(row) ||
            strcmp(row->name, INSIDE_THE_GIL) == 0)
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
