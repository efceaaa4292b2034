#include "tools/report/findings/cpu_starvation.h"
#include "tools/report/findings/lock_holders.h"
#include "tools/report/findings/private_locks.h"

enum { HOT_ACQUISITIONS = 1000, HOT_INTERVAL_NS = 20000, HOT_LIGHT_WAITS = 100 };

static const double crippling_share = 0.5, busy_lock_share = 0.5, idle_lock_share = 0.005;

static bool is_hot(struct inquiry *inquiry, const struct lock_row *row, uint64_t waiting)
{
    if (waiting < LEAST_WAIT_NS || share_of_run(inquiry, waiting) < least_hot_share)
        return false;
    if (!row->knows_holds)
        return row->counts.contended >= HOT_LIGHT_WAITS ||
               (row->counts.contended >= HABITUAL_HOLDS &&
                share_of_run(inquiry, waiting) >= crippling_share);
    if (row->counts.acquisitions < HOT_ACQUISITIONS || row->hold_p50_ns > SHORT_HOLD_NS)
        return false;
    // With more threads than free cores, a hot lock's waits are few, but each lasts a time slice.
    return row->counts.contended >= HOT_WAITS ||
           (share_of_run(inquiry, waiting) >= crippling_share &&
            inquiry->duration_ns / row->counts.acquisitions <= HOT_INTERVAL_NS);
}

static void add_hot_lock(struct inquiry *inquiry, const struct lock_row *row,
                         const struct lock_use *holder, uint64_t waiting)
{
    const struct lock_counts *counts = &row->counts;
    char *figures =
        !row->knows_holds
            ? string_format("%s waits, with a median of %s%s", human_count(counts->contended).text,
                            human_time(row->wait_p50_ns).text,
                            row->is_object ? "" : "; exact mode can tell how long its holds are")
            : string_format("%s of %s acquisitions had to wait, though the median hold is %s",
                            human_count(counts->contended).text,
                            human_count(counts->acquisitions).text,
                            human_time(row->hold_p50_ns).text);
    finding_add(
        inquiry,
        &(struct finding){
            .lock = row->name,
            .text = string_format(
                "The lock '%s' is %s that threads waited "
                "%s for it in all, in a run of %s.",
                row->name, !row->knows_holds ? "in such demand" : "held briefly but so often",
                human_time(counts->wait_ns).text, human_time(inquiry->duration_ns).text),
            .evidence = string_format(
                "%s. %s caused %s of the waiting; for %s of it the lock was free, but the waiter "
                "had yet to get a CPU.",
                figures, lock_rows_site(inquiry->locks, holder->stack),
                human_percent(holder->share).text,
                human_percent((double)counts->handoff_ns / (double)counts->wait_ns).text),
            .remedy = row->instances > 1
                          ? "Take these locks less often by batching, or spread the busy keys over "
                            "more of them. More threads than cores make it worse."
                          : "Take it less often by batching or with per-thread state, or split it "
                            "into shards. More threads than cores make it worse.",
            .stack = holder->stack,
            .cost_ns = waiting,
        });
    free(figures);
}

// A lock that is mostly free and seldom waited for only shows how long a woken thread lacks a CPU.
static bool only_lacks_cpus(struct inquiry *inquiry, const struct lock_row *row)
{
    const struct lock_counts *counts = &row->counts;
    uint64_t held = !row->knows_holds ? counts->blocking_hold_ns : counts->hold_ns;
    return threads_lack_cpus(inquiry) && counts->handoff_ns >= counts->wait_ns / 4 * 3 &&
           share_of_run(inquiry, held) < busy_lock_share;
}

// A lock that is seldom taken is not hot because a holder or a woken waiter now and then lacks a
// CPU.
static bool is_only_unlucky(struct inquiry *inquiry, const struct lock_row *row,
                            const struct lock_use *holder)
{
    const struct lock_counts *counts = &row->counts;
    if (!row->knows_holds ||
        inquiry->duration_ns / GREATER(counts->acquisitions, 1U) <= HOT_INTERVAL_NS ||
        share_of_run(inquiry, counts->acquisitions * row->hold_p50_ns) >= idle_lock_share)
        return false;
    struct story story =
        story_of(inquiry->analysis, account_of(inquiry->analysis, ACCOUNT_HOLDS, holder->stack), 0);
    free(story.text);
    return story.cause == CAUSE_PREEMPTION || counts->handoff_ns >= counts->wait_ns / 2;
}

// Waiting behind long holds, or behind holders that stood still, has findings of its own.
static void judge(struct inquiry *inquiry, const struct lock_row *row, const lock_uses *holders)
{
    uint64_t explained = stall_blocked_ns(&inquiry->stalls, row);
    ARRAY_FOR_EACH (holder, holders)
        explained += lock_is_held_long(inquiry, row, holder) ? holder->counts.blocked_ns : 0;
    uint64_t rest = row->counts.wait_ns - LESSER(explained, row->counts.wait_ns);
    if (holders->count && rest >= row->counts.wait_ns / 4 && is_hot(inquiry, row, rest) &&
        !only_lacks_cpus(inquiry, row) && !is_only_unlucky(inquiry, row, holders->items))
        add_hot_lock(inquiry, row, holders->items, rest);
}

void find_hot_lock(struct inquiry *inquiry)
{
    lock_holders_judge(inquiry, judge);
    find_hot_private_locks(inquiry);
}
