#include "tools/report/findings/inquiry.h"
#include "tools/report/locks/cycles.h"

static void add_deadlock(struct inquiry *inquiry, const struct lock_cycle *cycle)
{
    const struct lock_rows *rows = inquiry->locks;
    const struct lock_link *link = cycle->links;
    const char *name = lock_rows_exact_name(rows, link->group);
    char *circle = lock_cycle_describe(rows, cycle);
    finding_add(
        inquiry,
        &(struct finding){
            .text =
                cycle->length == 1
                    ? string_format("Deadlock: a thread waits for %s, which it holds itself.", name)
                    : string_format("Deadlock: %zu threads wait for each other's locks: %s.",
                                    cycle->length, circle),
            .evidence = string_format(
                "Thread %u of process %u holds %s%s%s and has waited from %s into "
                "the trace, in %s. "
                "`holdup locks` shows every thread.",
                link->tid, cycle->pid, name, link->held_stack ? ", taken in " : "",
                link->held_stack ? lock_rows_site(rows, link->held_stack) : "",
                human_time(link->since).text, lock_rows_site(rows, link->wanted_stack)),
            .remedy = cycle->length == 1
                          ? "Release the lock first, or call a variant that expects it to be held."
                          : "Take these locks in one order everywhere.",
            .lock = name,
            .stack = link->wanted_stack,
        });
    free(circle);
}

void find_deadlock(struct inquiry *inquiry)
{
    ARRAY_FOR_EACH (cycle, &inquiry->locks->locks->deadlocks)
        add_deadlock(inquiry, cycle);
}
