#include "tools/report/findings/lock_holders.h"

static const double habitual_share = 0.2;

static void add_condition_stall(struct inquiry *inquiry, const struct stall_sum *sum)
{
    finding_add(
        inquiry,
        &(struct finding){
            .lock = sum->held->name,
            .text = string_format("%s keeps the lock '%s' while it waits on a condition of '%s'.",
                                  lock_rows_site(inquiry->locks, sum->worst->inner->stack),
                                  sum->held->name, sum->awaited->name),
            .evidence = string_format(
                "It was taken in %s and kept through %s condition wait%s, for %s; others waited %s "
                "for it meanwhile.",
                lock_rows_site(inquiry->locks, sum->worst->holder->stack),
                human_count(sum->count).text, plural(sum->count), human_time(sum->stalled_ns).text,
                human_time(sum->blocked_ns).text),
            .remedy = "Release the outer lock first. A condition wait releases only its own mutex, "
                      "and hangs if the thread that signals needs the other.",
            .stack = sum->worst->inner->stack,
            .cost_ns = sum->blocked_ns,
        });
}

void find_lock_held_across_condition_wait(struct inquiry *inquiry)
{
    ARRAY_FOR_EACH (sum, &inquiry->stalls) {
        // One that kept nobody waiting is worth a word only as a habit, not at shutdown, say.
        bool is_habit = sum->count > 1 && sum->stalled_ns >= LEAST_WAIT_NS &&
                        share_of_run(inquiry, sum->stalled_ns) >= habitual_share;
        if ((sum->held->matches || sum->awaited->matches) && sum->on_condition &&
            (sum->blocked_ns >= LEAST_WAIT_NS || is_habit))
            add_condition_stall(inquiry, sum);
    }
}
