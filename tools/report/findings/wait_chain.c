#include "tools/report/findings/lock_holders.h"

static void add_wait_chain(struct inquiry *inquiry, const struct stall_sum *sum)
{
    size_t length;
    const struct stall_sum *end = stall_chain_end(&inquiry->stalls, sum, &length);
    uint32_t root = end->worst->root->stack;
    finding_add(
        inquiry,
        &(struct finding){
            .lock = sum->held->name,
            .text = string_format("Threads waited %s for the lock '%s' while its holder itself "
                                  "waited; at the root, %s held '%s'.",
                                  human_time(sum->blocked_ns).text, sum->held->name,
                                  lock_rows_site(inquiry->locks, root), end->awaited->name),
            .evidence = string_format(
                "%s held it and waited for '%s' in %s, %s time%s, which is %s of the waiting for "
                "it. "
                "The chain has %zu locks.",
                lock_rows_site(inquiry->locks, sum->worst->holder->stack), sum->awaited->name,
                lock_rows_site(inquiry->locks, sum->worst->inner->stack),
                human_count(sum->count).text, plural(sum->count),
                human_percent((double)sum->blocked_ns / (double)sum->held->counts.wait_ns).text,
                length + 1),
            .remedy = "Shorten the hold at the root, or release the outer lock before asking for "
                      "the inner one.",
            .stack = root ?: sum->worst->inner->stack,
            .cost_ns = sum->blocked_ns,
        });
}

void find_wait_chain(struct inquiry *inquiry)
{
    ARRAY_FOR_EACH (sum, &inquiry->stalls)
        if ((sum->held->matches || sum->awaited->matches) && !sum->on_condition &&
            lock_wait_matters(inquiry, sum->blocked_ns) &&
            sum->blocked_ns >= sum->held->counts.wait_ns / 4 &&
            !lock_is_deadlocked(inquiry, sum->held))
            add_wait_chain(inquiry, sum);
}
