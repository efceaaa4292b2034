// Threads wait for one another in a circle.
#include "tools/report/findings/lock_holders.h"
#include "tools/report/locks/cycles.h"
#include "tools/text/message.h"
#include "tools/text/units.h"

enum { TOLD_PARTIES = 4 };

static const char *remedy_for(const struct lock_cycle *cycle)
{
    static const char *const remedies[] = {
        [TIE_HOLDS] = "Take these locks in one order everywhere.",
        [TIE_QUEUED] = "Do not take a read lock twice: a writer that arrives in between keeps the "
                       "second one out.",
        [TIE_JOINED] = "Release the locks that a thread needs, and wake it, before joining it.",
        [TIE_WAKES] = "Release other locks before waiting for a signal, and send it on every path.",
    };
    enum lock_tie tie = TIE_HOLDS;
    for (size_t index = 0; index < cycle->length; index++)
        tie = GREATER(tie, cycle->links[index].tie);
    return cycle->length == 1
               ? "Release the lock first, or call a variant that expects it to be held."
               : remedies[LESSER(tie, TIE_WAKES)];
}

static char *evidence_of(const struct lock_rows *rows, const struct lock_cycle *cycle)
{
    char *text = string_format("In process %u:", cycle->pid);
    for (size_t index = 0; index < LESSER(cycle->length, (size_t)TOLD_PARTIES); index++) {
        const struct lock_link *link = &cycle->links[index];
        char *role = lock_link_role(rows, link), *wait = lock_link_wait(rows, cycle, index);
        string_append(&text, " Thread %u %s%s%s, and %s from %s into the trace, in %s.", link->tid,
                      role, link->held_stack ? ", taken in " : "",
                      link->held_stack ? lock_rows_site(rows, link->held_stack) : "", wait,
                      human_time(link->since).text, lock_rows_site(rows, link->wanted_stack));
        free(role);
        free(wait);
    }
    string_append(&text, " `holdup locks` shows every thread.");
    return text;
}

static void add_deadlock(struct inquiry *inquiry, const struct lock_cycle *cycle)
{
    const struct lock_rows *rows = inquiry->locks;
    const struct lock_link *link = cycle->links;
    bool is_of_locks = true;
    for (size_t index = cycle->length; index-- > 0;) {
        is_of_locks &= cycle->links[index].tie == TIE_HOLDS;
        link = cycle->links[index].tie == TIE_HOLDS ? &cycle->links[index] : link;
    }
    const char *name = lock_rows_exact_name(rows, link->group);
    char *circle = lock_cycle_describe(rows, cycle);
    finding_add(
        inquiry,
        &(struct finding){
            .text =
                cycle->length == 1
                    ? string_format("Deadlock: a thread waits for %s, which it holds itself.", name)
                    : string_format("Deadlock: %zu threads wait for each other%s: %s.",
                                    cycle->length, is_of_locks ? "'s locks" : "", circle),
            .evidence = evidence_of(rows, cycle),
            .remedy = remedy_for(cycle),
            .lock = name,
            .stack = link->wanted_stack,
        });
    free(circle);
}

// Such a lock does not tell who holds it, so a circle cannot be proved.
static bool hangs_without_holder(const struct lock_row *row)
{
    return row->is_object &&
           lock_waits_hang(row->counts.unfinished, row->counts.unfinished_ns, row->counts.wait_ns);
}

bool futex_deadlock_is_likely(struct inquiry *inquiry)
{
    size_t count = 0;
    ARRAY_FOR_EACH (row, &inquiry->locks->list)
        count += hangs_without_holder(row);
    return count > 1;
}

static void add_likely_deadlock(struct inquiry *inquiry)
{
    struct finding finding = {
        .text = string_format("Likely a deadlock: waits for several locks never ended"),
        .remedy = "Take these locks in one order everywhere.",
    };
    size_t told = 0;
    ARRAY_FOR_EACH (row, &inquiry->locks->list) {
        if (!hangs_without_holder(row) || told == TOLD_PARTIES)
            continue;
        finding.stack = told ? finding.stack : row->waiters.items->stack;
        string_append(&finding.text, "%s'%s'", told++ ? ", " : ": ", row->name);
        string_append(&finding.evidence, "%s waited %s for '%s'. ",
                      lock_rows_site(inquiry->locks, row->waiters.items->stack),
                      human_time(row->counts.unfinished_ns).text, row->name);
    }
    string_append(&finding.text, ".");
    string_append(&finding.evidence, "Futexes and semaphores do not tell who holds them.");
    finding_add(inquiry, &finding);
}

void find_deadlock(struct inquiry *inquiry)
{
    ARRAY_FOR_EACH (cycle, &inquiry->locks->locks->deadlocks)
        add_deadlock(inquiry, cycle);
    if (futex_deadlock_is_likely(inquiry))
        add_likely_deadlock(inquiry);
}
