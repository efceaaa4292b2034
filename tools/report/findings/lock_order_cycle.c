#include "tools/report/findings/inquiry.h"
#include "tools/report/locks/cycles.h"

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

static void add_order_cycle(struct inquiry *inquiry, const struct lock_cycle *cycle)
{
    const struct lock_rows *rows = inquiry->locks;
    const struct lock_link *first = cycle->links, *last = &cycle->links[cycle->length - 1];
    if (lock_cycle_has_hung(rows, cycle))
        return;
    const char *name = lock_rows_exact_name(rows, first->group);
    char *circle = lock_cycle_describe(rows, cycle);
    finding_add(
        inquiry,
        &(struct finding){
            .text = string_format("Threads take locks in an order that can deadlock: %s.", circle),
            .evidence = string_format("%s holds %s and asks for the next lock, while %s holds %s "
                                      "and asks for %s. `holdup locks` shows every stack.%s",
                                      lock_rows_site(rows, first->wanted_stack), name,
                                      lock_rows_site(rows, last->wanted_stack),
                                      lock_rows_exact_name(rows, last->group), name,
                                      may_reuse_an_address(cycle) ? reuse_caveat : ""),
            .remedy =
                "Take these locks in one order everywhere, or try the inner one and back off.",
            .lock = name,
            .stack = last->wanted_stack,
        });
    free(circle);
}

void find_lock_order_cycle(struct inquiry *inquiry)
{
    lock_cycles cycles = lock_distinct_order_cycles(inquiry->locks);
    ARRAY_FOR_EACH (cycle, &cycles)
        add_order_cycle(inquiry, *cycle);
    ARRAY_FREE(&cycles);
}
