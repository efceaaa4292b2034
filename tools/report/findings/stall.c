// Threads wait in the middle of their work, for something other than a lock.
#include <string.h>

#include "tools/report/findings/lock_holders.h"
#include "tools/report/findings/private_locks.h"
#include "tools/report/stack.h"
#include "tools/report/threads/places.h"
#include "tools/report/threads/story.h"
#include "tools/report/waits/rows.h"
#include "tools/symbols/names/wrappers.h"
#include "tools/text/message.h"
#include "tools/text/units.h"

enum { LEAST_PAUSES = 3, LEAST_MEAN_PAUSE_NS = 100 * MILLISECOND };
enum { LEAST_LONGEST_NS = 5 * MILLISECOND, NAMED_CALLERS = 5 };
enum { LEAST_FILLING_NS = 500 * MILLISECOND };
static const double filling_share = 0.4;

static bool has_finding(const struct inquiry *inquiry, const char *lock)
{
    ARRAY_FOR_EACH (finding, &inquiry->findings.list)
        if (finding->lock && strcmp(finding->lock, lock) == 0)
            return true;
    return false;
}

// A lock's waits, and a wait under a lock, have findings of their own where a holder is known.
static bool is_told_elsewhere(struct inquiry *inquiry, const struct wait_row *row)
{
    if (row->sign == SIGN_UNHOOKED_LOCK)
        return private_lock_is_hot(inquiry, row->stack) || has_finding(inquiry, row->object);
    if (row->sign == SIGN_LOCK)
        return !lock_group_is_of_objects(row->site->group) ||
               !lock_waits_hang(row->unfinished, row->unfinished_ns, row->wait_ns) ||
               futex_deadlock_is_likely(inquiry);
    return (row->sign == SIGN_HOLDING && row->site->kind == WAIT_KIND_CONDITION) ||
           lock_group_is_deadlocked(inquiry, row->site->group);
}

// Beside other threads, one that waits nowhere else is their timer, however deep its sleep lies.
static bool is_timer(const struct model *model, const struct wait_site *site)
{
    bool has_others = false;
    ARRAY_FOR_EACH (process, &model->processes)
        has_others |= (*process)->thread_count > 1;
    return has_others && !site->around && site->counts.firsts <= 1;
}

// Most work includes some I/O or a pause, so it takes long and repeated ones to make a stall.
// Brief ones do where they leave the threads little time for anything else.
static bool is_usual_pause(struct inquiry *inquiry, const struct wait_row *row)
{
    const struct wait_site *site = row->site;
    bool is_long = LESSER(row->wait_ns / row->count, row->longest_ns) >= LEAST_MEAN_PAUSE_NS;
    bool fills_run =
        row->wait_ns >= LEAST_FILLING_NS && share_of_run(inquiry, row->wait_ns) >= filling_share;
    bool fills_threads =
        fills_run && (!site->around || row->wait_ns > site->around->counts.wait_ns);
    if (row->sign == SIGN_PAUSE)
        return row->count < LEAST_PAUSES || !(fills_threads || (is_long && site->around)) ||
               is_timer(inquiry->analysis->model, site);
    if (row->sign == SIGN_BEHIND_PAUSE || row->sign == SIGN_OUTPUT)
        return !fills_run;
    if (!row->estimate ||
        (row->sign != SIGN_NESTED && row->sign != SIGN_ZONE && row->sign != SIGN_BACKEND))
        return false;
    bool is_others_time = site->counts.for_server || wait_site_is_output(site);
    return row->count < LEAST_PAUSES ||
           !(is_long || (site->around && is_others_time && fills_threads));
}

// The time from the wake until the thread runs again is the scheduler's.
static bool matters(struct inquiry *inquiry, const struct wait_row *row)
{
    uint64_t trigger = inquiry->locks->locks->trigger_ns;
    return (trigger && row->longest_ns >= trigger) ||
           (row->longest_ns >= LEAST_LONGEST_NS &&
            lock_wait_matters(inquiry, row->wait_ns - LESSER(row->handoff_ns, row->wait_ns)));
}

// In a stripped program, only functions further out say what the thread was doing.
static void append_callers(char **text, struct analysis *analysis, uint32_t id)
{
    const struct symbol_stack *stack = stack_resolve_folded(analysis, id);
    size_t named = 0;
    for (size_t index = stack->caller + 1; index < stack->frames.count && named < NAMED_CALLERS;
         index++) {
        const struct symbol_frame *frame = stack->frames.items[index];
        if (frame->function && !frame->wrapper)
            string_append(text, "%s%s", named++ ? " < " : ", under ", frame->label);
    }
}

// The C library's function that a sample found the thread in, such as "fdatasync".
static const char *call_of(struct analysis *analysis, const struct wait_row *row)
{
    const struct symbol_stack *stack = stack_resolve(analysis, row->stack);
    size_t own = stack_first_own(stack);
    return row->estimate && own && own < stack->frames.count ? stack->frames.items[own - 1]->label
                                                             : NULL;
}

static char *evidence_of(struct analysis *analysis, const struct wait_row *row, uint32_t root,
                         uint64_t root_ns, const char *story)
{
    const char *about = row->estimate ? "about " : "";
    char *text =
        row->count == 1
            ? string_format("One wait of %s%s ", about, human_time(row->wait_ns).text)
            : string_format("%s%s waits of up to %s ", row->estimate ? "About " : "",
                            human_count(row->count).text, human_time(row->longest_ns).text);
    const char *call = call_of(analysis, row);
    if (call)
        string_append(&text, "in %s", call);
    else
        string_append(&text, "on %s '%s'", row->kind, row->object);
    append_callers(&text, analysis, row->stack);
    string_append(&text, ". Not idle: %s.", row->why);
    if (root) {
        string_append(&text, " %s of the time was behind %s",
                      human_percent((double)root_ns / (double)row->wait_ns).text,
                      stack_site(analysis, root));
        append_callers(&text, analysis, root);
        string_append(&text, ".");
    }
    const struct waker_row *waker = row->wakers.items;
    if (story)
        string_append(&text, " Meanwhile the waker was %s.", story);
    if (root && waker->root && waker->stack &&
        strcmp(stack_site(analysis, waker->stack), stack_site(analysis, root)) != 0)
        string_append(&text, " %s passed the wake on.", stack_site(analysis, waker->stack));
    return text;
}

static const char *remedy_for_sampled(struct analysis *analysis, const struct wait_row *row)
{
    static const char *const file_locks[] = {"*flock", "*fcntl*", "*lockf*"};
    if (matches_any_pattern(call_of(analysis, row) ?: "", file_locks, COUNT_OF(file_locks)))
        return "They wait for a lock on a file. `lslocks` shows which process holds it.";
    if (row->sign == SIGN_PAUSE)
        return "The program puts itself to sleep, as for a rate limit or between retries. Raise "
               "that limit, or find what makes it try again.";
    if (row->sign == SIGN_UNHOOKED_LOCK || row->sign == SIGN_RUNTIME)
        return "Find who holds what they wait for, and have it let go sooner. `holdup threads` "
               "shows "
               "what the other threads were doing.";
    return row->site->kind == WAIT_KIND_SLEEP
               ? "Wait for the event itself rather than sleeping, or shorten the sleep."
               : "Look at the device or the service at the other end, or take this call out of the "
                 "request.";
}

static const char *remedy_for_hooked(const struct wait_row *row, enum time_cause cause)
{
    if (cause == CAUSE_PREEMPTION)
        return "The waker was preempted. Give it a CPU: raise its priority, or run fewer busy "
               "threads.";
    if (row->sign == SIGN_POOL)
        return "Give it back sooner, keep slow users apart from quick ones, or provide more of it.";
    if (row->sign == SIGN_REPLY)
        return "Give the pool more workers, or shorten its jobs.";
    if (cause == CAUSE_IO)
        return "The waker waits for I/O. Look at the device or the service at the other end.";
    if (!row->wakers.count)
        return "Find who holds what they wait for, and have it let go sooner.";
    return "Shorten what the waker does before it lets them go, or do not wait for it within a "
           "request. `holdup waits` has both stacks.";
}

// In a queue, the waker at its head tells most. Its own time in the queue is no part of the
// account, though samples that come seldom can make it seem so.
static struct story story_of_waker(struct analysis *analysis, const struct wait_row *row,
                                   uint32_t root)
{
    const struct activity *account =
        account_of(analysis, ACCOUNT_WAKERS, map_pair_key(row->stack, root));
    if (!account) {
        uint32_t first = row->wakers.count ? row->wakers.items->stack : 0;
        return story_of(analysis,
                        account_of(analysis, ACCOUNT_WAKERS, map_pair_key(row->stack, first)), 0);
    }
    struct activity turns = {.total = account->total};
    const char *queue = stack_site(analysis, row->stack);
    ARRAY_FOR_EACH (site, &account->sites) {
        if (site->place.kind == SLEEP_FUTEX &&
            strcmp(stack_site(analysis, site->place.stack), queue) == 0)
            turns.total.time.off_cpu_ns -=
                LESSER(site->counts.time.off_cpu_ns, turns.total.time.off_cpu_ns);
        else
            activity_add_site(&turns, site->place, &site->counts);
    }
    struct story story = story_of(analysis, &turns, 0);
    activity_free(&turns);
    return story;
}

static void add_stall(struct inquiry *inquiry, const struct wait_row *row)
{
    struct analysis *analysis = inquiry->analysis;
    uint64_t root_ns;
    uint32_t root = wait_row_root(analysis, row, &root_ns);
    struct story story = story_of_waker(analysis, row, root);
    bool hangs = lock_waits_hang(row->unfinished, row->unfinished_ns, row->wait_ns);
    char *text = string_format("Threads stalled for %s%s in %s", row->estimate ? "about " : "",
                               human_time(row->wait_ns).text, stack_site(analysis, row->stack));
    const char *named = stack_named_caller(analysis, row->stack);
    if (named)
        string_append(&text, " under %s", named);
    if (hangs)
        string_append(&text, ", and %s of those waits never ended.",
                      human_count(row->unfinished).text);
    else if (row->sign == SIGN_REPLY)
        string_append(&text, ", for jobs that they had handed to a pool.");
    else if (root && row->sign == SIGN_POOL && !stack_is_hosted(analysis, root) &&
             stack_outer_site(analysis, root))
        string_append(&text, ", until %s gave back what they waited for.",
                      stack_outer_site(analysis, root));
    else if (root)
        string_append(&text, ", until %s let them go on.", stack_site(analysis, root));
    else if (row->estimate)
        string_append(&text, ", by the samples of sleeping threads.");
    else
        string_append(&text, row->timeouts == row->count ? ", until they timed out."
                                                         : "; no waker was seen.");
    finding_add(inquiry,
                &(struct finding){
                    .text = text,
                    .evidence = evidence_of(analysis, row, root, root_ns, story.text),
                    .remedy = hangs ? "Find the path that ends without the release or the signal. "
                                      "`holdup threads` shows what the other threads were doing."
                              : row->estimate ? remedy_for_sampled(analysis, row)
                                              : remedy_for_hooked(row, story.cause),
                    .stack = row->stack,
                    .cost_ns = row->wait_ns,
                    .cause = story.cause,
                    .meanwhile = story.sleep_stack,
                    .root = root,
                });
    free(story.text);
}

// A thread may well write all the time in the background. It holds the program up where others wait
// for it, or where there are no others.
static bool holds_others_up(struct inquiry *inquiry, const struct wait_row *output)
{
    struct analysis *analysis = inquiry->analysis;
    const char *writer = stack_site(analysis, output->stack);
    wait_rows rows = wait_rows_create(inquiry->locks, false);
    uint64_t waited_ns = 0;
    bool is_awaited = false;
    ARRAY_FOR_EACH (row, &rows) {
        if (row->site->kind == WAIT_KIND_JOIN)
            continue;
        waited_ns += row->wait_ns;
        if (!row->wakers.count || row->wakers.items->wait_ns < output->wait_ns / 2)
            continue;
        struct story story = story_of_waker(analysis, row, row->wakers.items->stack);
        is_awaited |=
            story.sleep_stack && strcmp(stack_site(analysis, story.sleep_stack), writer) == 0;
        free(story.text);
    }
    wait_rows_free(&rows);
    return is_awaited || waited_ns < output->wait_ns / 2 * 3;
}

void find_stall(struct inquiry *inquiry)
{
    wait_rows rows = wait_rows_create(inquiry->locks, true);
    ARRAY_FOR_EACH (row, &rows)
        if (!row->idle && finding_has_room(inquiry) && matters(inquiry, row) &&
            !is_usual_pause(inquiry, row) && !is_told_elsewhere(inquiry, row) &&
            (row->sign != SIGN_OUTPUT || holds_others_up(inquiry, row)))
            add_stall(inquiry, row);
    wait_rows_free(&rows);
}
