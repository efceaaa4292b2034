#include <string.h>

#include "tools/report/findings/endless_hold.h"
#include "tools/report/findings/lock_holders.h"
#include "tools/report/threads/story.h"

enum {
    LONG_MEAN_HOLD_NS = MILLISECOND,
    // Longer than a busy machine keeps a thread off the CPU.
    LONG_SINGLE_HOLD_NS = 250 * MILLISECOND,
    // One hold of this length shows in a service's slowest requests, however rare it is.
    RARE_HOLD_NS = 20 * MILLISECOND,
    LONG_LIGHT_WAIT_NS = 10 * MILLISECOND,
    SHORT_LIGHT_WAIT_NS = MILLISECOND,
    // The collector reads a lock's owner from outside only after so long.
    LONG_UNSEEN_HOLD_NS = 100 * MILLISECOND,
};

static bool holds_long_in_light_mode(struct inquiry *inquiry, const struct lock_row *row,
                                     const struct lock_use *holder)
{
    const struct lock_counts *counts = &holder->counts;
    uint64_t holds = GREATER(holder->count, 1U);
    if (row->wait_p50_ns >= LONG_LIGHT_WAIT_NS && counts->blocked_ns / holds >= LONG_LIGHT_WAIT_NS)
        return lock_wait_matters(inquiry, counts->blocked_ns);
    // The holders of a hot lock mostly take it again before the waiter that they woke can.
    bool is_handed_over = row->counts.contended >= row->counts.blocking_holds / 3 * 2;
    uint64_t least = row->wait_p50_ns > SHORT_LIGHT_WAIT_NS ? SHORT_HOLD_NS : LONG_MEAN_HOLD_NS;
    return is_handed_over && holds >= HABITUAL_HOLDS && counts->blocking_hold_ns / holds >= least &&
           share_of_run(inquiry, counts->blocking_hold_ns) >= least_hot_share;
}

// A holder that is seldom slow may just have lost its CPU, and the waiters then lack one too.
static bool stalls_now_and_then(struct inquiry *inquiry, const struct lock_row *row,
                                const struct lock_use *holder)
{
    const struct lock_counts *counts = &holder->counts;
    uint64_t trigger = inquiry->locks->locks->trigger_ns, longest = counts->longest_blocking_ns;
    if (trigger && longest >= trigger / 2 && row->counts.longest_wait_ns >= trigger)
        return true;
    uint64_t held = !row->knows_holds ? counts->blocking_hold_ns : counts->hold_ns;
    bool is_always_slow = held / GREATER(holder->count, 1U) >= RARE_HOLD_NS / 2;
    bool is_start_up =
        counts->last_blocking_time < inquiry->analysis->to / 10 && holder->count <= 1;
    return longest >= (is_always_slow ? RARE_HOLD_NS : 2 * RARE_HOLD_NS) && !is_start_up &&
           (is_always_slow || row->counts.handoff_ns < row->counts.wait_ns / 5) &&
           (!row->knows_holds || row->counts.acquisitions >= HOT_WAITS);
}

bool lock_is_held_long(struct inquiry *inquiry, const struct lock_row *row,
                       const struct lock_use *holder)
{
    const struct lock_counts *counts = &holder->counts;
    if (lock_holders_mostly_wait(inquiry, row))
        return false;
    if (!holder->stack)
        return !row->is_object && holder->share > 0.5 &&
               row->counts.longest_wait_ns >= LONG_UNSEEN_HOLD_NS &&
               lock_wait_matters(inquiry, counts->blocked_ns);
    if (stalls_now_and_then(inquiry, row, holder))
        return true;
    if (counts->blocked_ns < LEAST_WAIT_NS)
        return false;
    if (!row->knows_holds)
        return holds_long_in_light_mode(inquiry, row, holder);
    if (counts->longest_hold_ns >= LONG_SINGLE_HOLD_NS &&
        row->counts.longest_wait_ns >= LONG_SINGLE_HOLD_NS / 2)
        return true;
    uint64_t mean_hold = counts->hold_ns / GREATER(holder->count, 1U);
    if (mean_hold >= LONG_MEAN_HOLD_NS)
        return lock_wait_matters(inquiry, counts->blocked_ns);
    return mean_hold >= SHORT_HOLD_NS && counts->blocking_holds >= HABITUAL_HOLDS &&
           share_of_run(inquiry, counts->blocked_ns) >= least_hot_share;
}

static char *long_hold_evidence(const struct lock_row *row, const struct lock_use *holder)
{
    const struct lock_counts *counts = &holder->counts;
    struct human share = human_percent(holder->share), holds = human_count(holder->count);
    if (!holder->stack)
        return string_format("The recording did not see where it took the lock. The longest wait "
                             "was %s.",
                             human_time(row->counts.longest_wait_ns).text);
    if (!row->knows_holds)
        return string_format("%s of its holds caused %s of the waiting for this lock. The %swait "
                             "was %s.",
                             holds.text, share.text, row->counts.contended == 1 ? "" : "longest ",
                             human_time(row->counts.longest_wait_ns).text);
    if (holder->count <= 1)
        return string_format("One hold of %s caused %s of the waiting for this lock.",
                             human_time(counts->hold_ns).text, share.text);
    return string_format("%s holds of %s on average and %s at most caused %s of the waiting for "
                         "this lock.",
                         holds.text, human_time(counts->hold_ns / holder->count).text,
                         human_time(counts->longest_hold_ns).text, share.text);
}

static const char *const remedies[CAUSE_LIMIT] = {
    [CAUSE_UNKNOWN] = "Move slow work, I/O and sleeps out of the critical section: copy what is "
                      "needed under the lock, and work on the copy.",
    [CAUSE_COMPUTING] =
        "The holder computes. Copy what is needed under the lock, work on the copy, "
        "and take the lock again only to publish the result.",
    [CAUSE_PREEMPTION] = "The holder was preempted. Give it a CPU: raise its priority, widen its "
                         "affinity, or run fewer busy threads.",
    [CAUSE_IO] = "The holder waits for I/O. Do that outside the lock: take what is to be written "
                 "under it, or read first and then lock.",
    [CAUSE_TIMER] = "The holder sleeps. Release the lock before the sleep, or wait on a condition, "
                    "which does so.",
    [CAUSE_OTHER_THREAD] =
        "The holder waits for another thread or process. Release the lock before "
        "that wait.",
    [CAUSE_RECORDER] = "The holder waited for holdup itself. Record with --mode light, or with a "
                       "larger --buffer.",
};

// Of all the row's holders that have this one's caller.
static struct story story_of_holder(struct analysis *analysis, const struct lock_row *row,
                                    const struct lock_use *holder, uint64_t length_ns)
{
    struct activity holds = {0};
    const char *site = stack_site(analysis, holder->stack);
    ARRAY_FOR_EACH (use, &row->holders) {
        const struct activity *account = account_of(analysis, ACCOUNT_HOLDS, use->stack);
        if (account && strcmp(stack_site(analysis, use->stack), site) == 0)
            activity_add(&holds, account);
    }
    // What serves as a lock has wakers for holders, and so has one whose holder has no stack.
    bool has_holds = time_spent_sum(&holds.total.time);
    ARRAY_FOR_EACH (waiter, &row->waiters) {
        const struct activity *account =
            account_of(analysis, ACCOUNT_WAKERS, map_pair_key(waiter->stack, holder->stack));
        if (account && !has_holds)
            activity_add(&holds, account);
    }
    struct story story = story_of(analysis, &holds, length_ns);
    activity_free(&holds);
    return story;
}

static void add_long_hold(struct inquiry *inquiry, const struct lock_row *row,
                          const struct lock_use *holder)
{
    const struct lock_counts *counts = &holder->counts;
    char *figures = long_hold_evidence(row, holder), *evidence = figures;
    uint64_t usual_ns = row->knows_holds && holder->stack
                            ? counts->blocking_hold_ns / GREATER(counts->blocking_holds, 1)
                            : 0;
    struct story story = story_of_holder(inquiry->analysis, row, holder, usual_ns);
    if (story.text) {
        evidence = usual_ns ? string_format("%s Of %s in such a hold, the holder spent %s.",
                                            figures, human_time(usual_ns).text, story.text)
                            : string_format("%s Meanwhile the holder was %s.", figures, story.text);
        free(figures);
        free(story.text);
    }
    const char *who = holder->stack ? stack_site(inquiry->analysis, holder->stack) : "A thread";
    finding_add(inquiry, &(struct finding){
                             .lock = row->name,
                             .text = string_format(
                                 "%s holds the lock '%s' for long, and kept others waiting for %s.",
                                 who, row->name,
                                 human_time(counts->blocked_ns).text),
                             .evidence = evidence,
                             .remedy = remedies[story.cause],
                             .stack = holder->stack ?: story.sleep_stack ?: row->waiters.items->stack,
                             .cost_ns = counts->blocked_ns,
                             .cause = story.cause,
                             .meanwhile = story.sleep_stack,
                         });
}

static void judge(struct inquiry *inquiry, const struct lock_row *row, const lock_uses *holders)
{
    const struct lock_counts *counts = &row->counts;
    bool hangs = lock_waits_hang(counts->unfinished, counts->unfinished_ns, counts->wait_ns);
    ARRAY_FOR_EACH (holder, holders) {
        if (hangs && holder->counts.blocked_ns > counts->wait_ns / 2)
            endless_hold_judge(inquiry, row, holder);
        else if (lock_is_held_long(inquiry, row, holder))
            add_long_hold(inquiry, row, holder);
    }
}

void find_long_hold(struct inquiry *inquiry)
{
    lock_holders_judge(inquiry, judge);
}
