#include "tools/report/locks/cycle_findings.h"

#include "tools/report/locks/cycles.h"
#include "tools/text/message.h"
#include "tools/text/units.h"

enum { DEADLOCK_RANK = 100, ORDER_CYCLE_RANK = 70 };

static void add_deadlock(const struct lock_rows *rows, const struct lock_cycle *cycle,
                         struct findings *findings)
{
    const struct lock_link *link = cycle->links;
    const char *name = lock_rows_exact_name(rows, link->group);
    char *circle = lock_cycle_describe(rows, cycle);
    findings_add(
        findings,
        &(struct finding){
            .kind = "deadlock",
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
            .subject = SUBJECT_LOCKS,
            .lock = string_format("%s", name),
            .stack = link->wanted_stack,
            .rank = DEADLOCK_RANK,
        });
    free(circle);
}

static const char reuse_caveat[] = " A mutex on a stack, or in a block whose allocation is not "
                                   "recorded, looks like an earlier one "
                                   "at its address unless a call initialises or destroys it.";

static bool may_reuse_an_address(const struct lock_cycle *cycle)
{
    for (size_t index = 0; index < cycle->length; index++)
        if (cycle->links[index].group->origin.kind == LOCK_FIRST_USE)
            return true;
    return false;
}

static void add_order_cycle(const struct lock_rows *rows, const struct lock_cycle *cycle,
                            struct findings *findings)
{
    const struct lock_link *first = cycle->links, *last = &cycle->links[cycle->length - 1];
    if (lock_cycle_has_hung(rows, cycle))
        return;
    const char *name = lock_rows_exact_name(rows, first->group);
    char *circle = lock_cycle_describe(rows, cycle);
    findings_add(
        findings,
        &(struct finding){
            .kind = "lock_order_cycle",
            .text = string_format("Threads take locks in an order that can deadlock: %s.", circle),
            .evidence = string_format("%s holds %s and asks for the next lock, while %s holds %s "
                                      "and asks for %s. `holdup locks` shows every stack.%s",
                                      lock_rows_site(rows, first->wanted_stack), name,
                                      lock_rows_site(rows, last->wanted_stack),
                                      lock_rows_exact_name(rows, last->group), name,
                                      may_reuse_an_address(cycle) ? reuse_caveat : ""),
            .remedy =
                "Take these locks in one order everywhere, or try the inner one and back off.",
            .subject = SUBJECT_LOCKS,
            .lock = string_format("%s", name),
            .stack = last->wanted_stack,
            .rank = ORDER_CYCLE_RANK,
        });
    free(circle);
}

void lock_cycle_findings(const struct lock_rows *rows, struct findings *findings)
{
    ARRAY_FOR_EACH (cycle, &rows->locks->deadlocks)
        add_deadlock(rows, cycle, findings);
    lock_cycles cycles = lock_distinct_order_cycles(rows);
    ARRAY_FOR_EACH (cycle, &cycles)
        add_order_cycle(rows, *cycle, findings);
    ARRAY_FREE(&cycles);
}
