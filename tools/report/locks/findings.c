#include "tools/report/locks/findings.h"

#include "tools/report/locks/cycle_findings.h"
#include "tools/report/locks/stalls.h"
#include "tools/text/message.h"
#include "tools/text/units.h"

enum {
    MICROSECOND = 1000,
    MILLISECOND = 1000 * MICROSECOND,
    LEAST_WAIT_NS = 20 * MILLISECOND,
    LONG_MEAN_HOLD_NS = MILLISECOND,
    // Longer than a busy machine keeps a thread off the CPU.
    LONG_SINGLE_HOLD_NS = 250 * MILLISECOND,
    // One hold of this length shows in a service's slowest requests, however rare it is.
    RARE_HOLD_NS = 20 * MILLISECOND,
    LONG_LIGHT_WAIT_NS = 10 * MILLISECOND,
    // A lock that is waited for much is hot below this median hold, and held for long above it.
    SHORT_HOLD_NS = 100 * MICROSECOND,
    SHORT_LIGHT_WAIT_NS = MILLISECOND,
    HOT_ACQUISITIONS = 1000,
    HOT_WAITS = 20,
    HOT_INTERVAL_NS = 20 * MICROSECOND,
    HOT_LIGHT_WAITS = 100,
    HABITUAL_HOLDS = 10,
    LEAST_ALLOCATIONS = 10,
    ALLOCATION_NS = 100, // A rough cost, only to rank by.
    EXAMINED_LOCKS = 32,
    HIGHEST_COST_RANK = 59, // Below every cycle.
};

static const double least_share = 0.05, least_hot_share = 0.1, habitual_share = 0.2;
static const double crippling_share = 0.5;
static const double negligible_part = 0.01;

struct examiner {
    const struct lock_rows *rows;
    struct analysis *analysis;
    struct findings *findings;
    stall_sums stalls;
    uint64_t duration;
    bool is_light;
};

static double share_of_run(const struct examiner *examiner, uint64_t waiting)
{
    return (double)waiting / ((double)examiner->duration + 1);
}

static bool matters(const struct examiner *examiner, uint64_t waiting)
{
    return waiting >= LEAST_WAIT_NS && share_of_run(examiner, waiting) >= least_share;
}

// The waiting of all threads adds up, so it can exceed the run's length.
static double rank_of(const struct examiner *examiner, uint64_t waiting)
{
    double percent = 100 * share_of_run(examiner, waiting);
    return HIGHEST_COST_RANK * percent / (percent + HIGHEST_COST_RANK);
}

static const char *site(const struct examiner *examiner, uint32_t stack)
{
    return lock_rows_site(examiner->rows, stack);
}

static void add(const struct examiner *examiner, const char *lock, struct finding finding)
{
    finding.subject = SUBJECT_LOCKS;
    finding.lock = string_format("%s", lock);
    findings_add(examiner->findings, &finding);
}

static bool is_deadlocked(const struct examiner *examiner, const struct lock_row *row)
{
    ARRAY_FOR_EACH (cycle, &examiner->rows->locks->deadlocks)
        for (size_t index = 0; index < cycle->length; index++)
            if (lock_rows_find(examiner->rows, cycle->links[index].group) == row)
                return true;
    return false;
}

static bool holds_long_in_light_mode(const struct examiner *examiner, const struct lock_row *row,
                                     const struct lock_use *holder)
{
    const struct lock_counts *counts = &holder->counts;
    uint64_t holds = GREATER(holder->count, 1U);
    if (row->wait_p50_ns >= LONG_LIGHT_WAIT_NS && counts->blocked_ns / holds >= LONG_LIGHT_WAIT_NS)
        return matters(examiner, counts->blocked_ns);
    // The holders of a hot lock mostly take it again before the waiter that they woke can.
    bool is_handed_over = row->counts.contended >= row->counts.blocking_holds / 3 * 2;
    uint64_t least = row->wait_p50_ns > SHORT_LIGHT_WAIT_NS ? SHORT_HOLD_NS : LONG_MEAN_HOLD_NS;
    return is_handed_over && holds >= HABITUAL_HOLDS && counts->blocking_hold_ns / holds >= least &&
           share_of_run(examiner, counts->blocking_hold_ns) >= least_hot_share;
}

// A holder that is seldom slow may just have lost its CPU, and the waiters then lack one too.
static bool stalls_now_and_then(const struct examiner *examiner, const struct lock_row *row,
                                const struct lock_use *holder)
{
    const struct lock_counts *counts = &holder->counts;
    uint64_t trigger = examiner->rows->locks->trigger_ns, longest = counts->longest_blocking_ns;
    if (trigger && longest >= trigger / 2 && row->counts.longest_wait_ns >= trigger)
        return true;
    uint64_t held = examiner->is_light ? counts->blocking_hold_ns : counts->hold_ns;
    bool is_always_slow = held / GREATER(holder->count, 1U) >= RARE_HOLD_NS / 2;
    bool is_start_up =
        counts->last_blocking_time < examiner->analysis->to / 10 && holder->count <= 1;
    return longest >= (is_always_slow ? RARE_HOLD_NS : 2 * RARE_HOLD_NS) && !is_start_up &&
           (is_always_slow || row->counts.handoff_ns < row->counts.wait_ns / 5) &&
           (examiner->is_light || row->counts.acquisitions >= HOT_WAITS);
}

static bool holds_long(const struct examiner *examiner, const struct lock_row *row,
                       const struct lock_use *holder)
{
    const struct lock_counts *counts = &holder->counts;
    if (holder->stack && stalls_now_and_then(examiner, row, holder))
        return true;
    if (counts->blocked_ns < LEAST_WAIT_NS || !holder->stack)
        return false;
    if (examiner->is_light)
        return holds_long_in_light_mode(examiner, row, holder);
    if (counts->longest_hold_ns >= LONG_SINGLE_HOLD_NS &&
        row->counts.longest_wait_ns >= LONG_SINGLE_HOLD_NS / 2)
        return true;
    uint64_t mean_hold = counts->hold_ns / GREATER(holder->count, 1U);
    if (mean_hold >= LONG_MEAN_HOLD_NS)
        return matters(examiner, counts->blocked_ns);
    return mean_hold >= SHORT_HOLD_NS && counts->blocking_holds >= HABITUAL_HOLDS &&
           share_of_run(examiner, counts->blocked_ns) >= least_hot_share;
}

static char *long_hold_evidence(const struct examiner *examiner, const struct lock_row *row,
                                const struct lock_use *holder)
{
    const struct lock_counts *counts = &holder->counts;
    struct human share = human_percent(holder->share), holds = human_count(holder->count);
    if (examiner->is_light)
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

static void add_long_hold(const struct examiner *examiner, const struct lock_row *row,
                          const struct lock_use *holder)
{
    const struct lock_counts *counts = &holder->counts;
    char *evidence = long_hold_evidence(examiner, row, holder);
    add(examiner, row->name,
        (struct finding){
            .kind = "long_hold",
            .text = string_format(
                "%s holds the lock '%s' for long, and kept others waiting for %s.",
                site(examiner, holder->stack), row->name, human_time(counts->blocked_ns).text),
            .evidence = evidence,
            .remedy = "Move slow work, I/O and sleeps out of the critical section: copy what is "
                      "needed under the lock, and work on the copy.",
            .stack = holder->stack,
            .rank = rank_of(examiner, counts->blocked_ns),
        });
}

static bool allocates_while_blocking(const struct examiner *examiner, const struct lock_use *holder)
{
    const struct lock_counts *counts = &holder->counts;
    return matters(examiner, counts->blocked_ns) && counts->blocking_allocations &&
           counts->allocations >= GREATER(holder->count / 2, (uint64_t)LEAST_ALLOCATIONS);
}

static void add_allocation(const struct examiner *examiner, const struct lock_row *row,
                           const struct lock_use *holder)
{
    const struct lock_counts *counts = &holder->counts;
    double part = (double)counts->allocations * ALLOCATION_NS / ((double)counts->hold_ns + 1);
    uint32_t stack = holder->allocation_stack ?: holder->stack;
    add(examiner, row->name,
        (struct finding){
            .kind = "allocation_under_lock",
            .text = string_format("%s allocates while it holds the contended lock '%s'.",
                                  site(examiner, holder->stack), row->name),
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
            .rank = rank_of(examiner, counts->blocked_ns) * LESSER(part, 0.9),
        });
}

static bool is_hot(const struct examiner *examiner, const struct lock_row *row, uint64_t waiting)
{
    if (waiting < LEAST_WAIT_NS || share_of_run(examiner, waiting) < least_hot_share)
        return false;
    if (examiner->is_light)
        return row->counts.contended >= HOT_LIGHT_WAITS ||
               (row->counts.contended >= HABITUAL_HOLDS &&
                share_of_run(examiner, waiting) >= crippling_share);
    if (row->counts.acquisitions < HOT_ACQUISITIONS || row->hold_p50_ns > SHORT_HOLD_NS)
        return false;
    // With more threads than free cores, a hot lock's waits are few, but each lasts a time slice.
    return row->counts.contended >= HOT_WAITS ||
           (share_of_run(examiner, waiting) >= crippling_share &&
            examiner->duration / row->counts.acquisitions <= HOT_INTERVAL_NS);
}

static void add_hot_lock(const struct examiner *examiner, const struct lock_row *row,
                         const struct lock_use *holder, uint64_t waiting)
{
    const struct lock_counts *counts = &row->counts;
    char *figures =
        examiner->is_light
            ? string_format(
                  "%s waits, with a median of %s; exact mode can tell how long its holds are",
                  human_count(counts->contended).text, human_time(row->wait_p50_ns).text)
            : string_format("%s of %s acquisitions had to wait, though the median hold is %s",
                            human_count(counts->contended).text,
                            human_count(counts->acquisitions).text,
                            human_time(row->hold_p50_ns).text);
    add(examiner, row->name,
        (struct finding){
            .kind = "hot_lock",
            .text = string_format(
                "The lock '%s' is %s that threads waited "
                "%s for it in all, in a run of %s.",
                row->name, examiner->is_light ? "in such demand" : "held briefly but so often",
                human_time(counts->wait_ns).text, human_time(examiner->duration).text),
            .evidence = string_format(
                "%s. %s caused %s of the waiting; for %s of it the lock was free, but the waiter "
                "had yet to get a CPU.",
                figures, site(examiner, holder->stack), human_percent(holder->share).text,
                human_percent((double)counts->handoff_ns / (double)counts->wait_ns).text),
            .remedy = row->instances > 1
                          ? "Take these locks less often by batching, or spread the busy keys over "
                            "more of them. More threads than cores make it worse."
                          : "Take it less often by batching or with per-thread state, or split it "
                            "into shards. More threads than cores make it worse.",
            .stack = holder->stack,
            .rank = rank_of(examiner, waiting),
        });
    free(figures);
}

static void examine_lock(const struct examiner *examiner, const struct lock_row *row)
{
    uint64_t least = LESSER(examiner->rows->locks->trigger_ns ?: UINT64_MAX, LEAST_WAIT_NS);
    if (!row->matches || row->counts.wait_ns < least || !row->holders.count ||
        is_deadlocked(examiner, row))
        return;
    // Waiting behind holders that stood still has findings of its own.
    uint64_t explained = stall_blocked_ns(&examiner->stalls, row);
    bool mostly_stalls = explained > row->counts.wait_ns / 2;
    lock_uses holders = lock_uses_by_caller(examiner->analysis, &row->holders);
    ARRAY_FOR_EACH (holder, &holders) {
        if (!mostly_stalls && holds_long(examiner, row, holder)) {
            add_long_hold(examiner, row, holder);
            explained += holder->counts.blocked_ns;
        }
        if (!mostly_stalls && allocates_while_blocking(examiner, holder))
            add_allocation(examiner, row, holder);
    }
    uint64_t rest = row->counts.wait_ns - LESSER(explained, row->counts.wait_ns);
    if (holders.count && rest >= row->counts.wait_ns / 4 && is_hot(examiner, row, rest))
        add_hot_lock(examiner, row, holders.items, rest);
    ARRAY_FREE(&holders);
}

static void add_wait_chain(const struct examiner *examiner, const struct stall_sum *sum)
{
    size_t length;
    const struct stall_sum *end = stall_chain_end(&examiner->stalls, sum, &length);
    uint32_t root = end->worst->root->stack;
    add(examiner, sum->held->name,
        (struct finding){
            .kind = "wait_chain",
            .text = string_format("Threads waited %s for the lock '%s' while its holder itself "
                                  "waited; at the root, %s held '%s'.",
                                  human_time(sum->blocked_ns).text, sum->held->name,
                                  site(examiner, root), end->awaited->name),
            .evidence = string_format(
                "%s held it and waited for '%s' in %s, %s time%s, which is %s of the waiting for "
                "it. "
                "The chain has %zu locks.",
                site(examiner, sum->worst->holder->stack), sum->awaited->name,
                site(examiner, sum->worst->inner->stack), human_count(sum->count).text,
                plural(sum->count),
                human_percent((double)sum->blocked_ns / (double)sum->held->counts.wait_ns).text,
                length + 1),
            .remedy = "Shorten the hold at the root, or release the outer lock before asking for "
                      "the inner one.",
            .stack = root ?: sum->worst->inner->stack,
            .rank = rank_of(examiner, sum->blocked_ns),
        });
}

static void add_condition_stall(const struct examiner *examiner, const struct stall_sum *sum)
{
    add(examiner, sum->held->name,
        (struct finding){
            .kind = "lock_held_across_condition_wait",
            .text = string_format("%s keeps the lock '%s' while it waits on a condition of '%s'.",
                                  site(examiner, sum->worst->inner->stack), sum->held->name,
                                  sum->awaited->name),
            .evidence = string_format(
                "It was taken in %s and kept through %s condition wait%s, for %s; others waited %s "
                "for it meanwhile.",
                site(examiner, sum->worst->holder->stack), human_count(sum->count).text,
                plural(sum->count), human_time(sum->stalled_ns).text,
                human_time(sum->blocked_ns).text),
            .remedy = "Release the outer lock first. A condition wait releases only its own mutex, "
                      "and hangs if the thread that signals needs the other.",
            .stack = sum->worst->inner->stack,
            .rank = GREATER(rank_of(examiner, sum->blocked_ns), 1),
        });
}

static void examine_stall(const struct examiner *examiner, const struct stall_sum *sum)
{
    if (!sum->held->matches && !sum->awaited->matches)
        return;
    if (sum->on_condition) {
        // One that kept nobody waiting is worth a word only as a habit, not at shutdown, say.
        if (sum->blocked_ns >= LEAST_WAIT_NS ||
            (sum->stalled_ns >= LEAST_WAIT_NS &&
             share_of_run(examiner, sum->stalled_ns) >= habitual_share))
            add_condition_stall(examiner, sum);
    } else if (matters(examiner, sum->blocked_ns) &&
               sum->blocked_ns >= sum->held->counts.wait_ns / 4 &&
               !is_deadlocked(examiner, sum->held)) {
        add_wait_chain(examiner, sum);
    }
}

void lock_findings(const struct lock_rows *rows, struct findings *findings)
{
    struct analysis *analysis = rows->analysis;
    struct examiner examiner = {
        .rows = rows,
        .analysis = analysis,
        .findings = findings,
        .stalls = stall_sums_create(rows),
        .duration = analysis->to - analysis->from,
        .is_light = analysis->model->info.mode == MODE_LIGHT,
    };
    lock_cycle_findings(rows, findings);
    for (size_t index = 0; index < LESSER(rows->list.count, (size_t)EXAMINED_LOCKS); index++)
        examine_lock(&examiner, &rows->list.items[index]);
    ARRAY_FOR_EACH (sum, &examiner.stalls)
        examine_stall(&examiner, sum);
    ARRAY_FREE(&examiner.stalls);
}
