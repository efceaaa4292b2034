#include "tools/report/findings/lock_holders.h"

enum { LEAST_ALLOCATIONS = 10, ALLOCATION_NS = 100 /* A rough cost, only to rank by. */ };

static const double negligible_part = 0.01;

static bool allocates_while_blocking(struct inquiry *inquiry, const struct lock_use *holder)
{
    const struct lock_counts *counts = &holder->counts;
    return lock_wait_matters(inquiry, counts->blocked_ns) && counts->blocking_allocations &&
           counts->allocations >= GREATER(holder->count / 2, (uint64_t)LEAST_ALLOCATIONS);
}

static void add_allocation(struct inquiry *inquiry, const struct lock_row *row,
                           const struct lock_use *holder)
{
    const struct lock_counts *counts = &holder->counts;
    double part = (double)counts->allocations * ALLOCATION_NS / ((double)counts->hold_ns + 1);
    if (part < negligible_part && lock_is_held_long(inquiry, row, holder))
        return; // That finding has the cause.
    uint32_t stack = holder->allocation_stack ?: holder->stack;
    finding_add(inquiry,
                &(struct finding){
                    .lock = row->name,
                    .text = string_format("%s allocates while it holds the contended lock '%s'.",
                                          lock_rows_site(inquiry->locks, holder->stack), row->name),
                    .evidence = string_format(
                        "%s allocation%s (%s) in %s hold%s, which kept others "
                        "waiting for %s.%s",
                        human_count(counts->allocations).text, plural(counts->allocations),
                        human_bytes(counts->allocated_bytes).text, human_count(holder->count).text,
                        plural(holder->count), human_time(counts->blocked_ns).text,
                        part < negligible_part
                            ? " They are a tiny part of these holds, so shorten the rest first."
                            : ""),
                    .remedy = "Allocate before taking the lock, and free after releasing it.",
                    .stack = stack,
                    .cost_ns = (uint64_t)((double)counts->blocked_ns * LESSER(part, 0.9)),
                });
}

static void judge(struct inquiry *inquiry, const struct lock_row *row, const lock_uses *holders)
{
    ARRAY_FOR_EACH (holder, holders)
        if (!lock_holders_mostly_wait(inquiry, row) && allocates_while_blocking(inquiry, holder))
            add_allocation(inquiry, row, holder);
}

void find_allocation_under_lock(struct inquiry *inquiry)
{
    lock_holders_judge(inquiry, judge);
}
