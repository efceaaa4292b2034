// Each wait's own list of holders, which only observers need.
//
// Telling every waiter of every change of holder would take quadratic time in a crowd. All waiters
// see the same from the first change after their start, so the lock notes that once, in a chain of
// periods that is cut wherever somebody joins. A wait adds up the periods since its own as it ends,
// and joins neighbours on the way, which leaves a logarithmic number of steps.
#include "tools/model/locks/state.h"

enum { SPARE_PERIODS = 16 };

static void add_blame(struct blame_list *list, const struct lock_blame *blame)
{
    if (!blame->blocked_ns)
        return;
    struct lock_blame *least = list->items;
    for (struct lock_blame *known = list->items; known < list->items + list->count; known++) {
        if (known->tid == blame->tid && known->stack == blame->stack) {
            known->blocked_ns += blame->blocked_ns;
            return;
        }
        least = known->blocked_ns < least->blocked_ns ? known : least;
    }
    if (list->count < LOCK_BLAME_LIMIT)
        list->items[list->count++] = *blame;
    else if (least->blocked_ns < blame->blocked_ns)
        *least = *blame;
}

static void add_blames(struct blame_list *list, const struct blame_list *later)
{
    for (size_t index = 0; index < later->count; index++)
        add_blame(list, &later->items[index]);
}

static void blame_since(const struct lock_state *state, const struct lock *lock,
                        const struct lock_blame *releaser, uint64_t since, struct blame_list *list)
{
    uint64_t now = lock_now(state);
    if (releaser) {
        struct lock_blame blame = *releaser;
        blame.hold_start = lock_clamp(state, since);
        blame.blocked_ns = now - blame.hold_start;
        add_blame(list, &blame);
        return;
    }
    const struct lock_hold *hold = lock->holds;
    for (unsigned seen = 0; hold && seen < LOCK_BLAME_LIMIT; hold = hold->next_of_lock, seen++) {
        const struct model_thread *holder = hold->holder->thread;
        uint64_t from = lock_clamp(state, GREATER(since, hold->start));
        add_blame(list, &(struct lock_blame){
                            .pid = holder->process->pid,
                            .tid = holder->tid,
                            .stack = hold->site->stack,
                            .zone = hold->zone,
                            .hold_start = lock_clamp(state, hold->start),
                            .blocked_ns = (now - from) / lock->holder_count,
                        });
    }
}

// The last period is still growing, so it is never joined to another.
static void add_periods(struct lock_contention *contention, struct lock_wait *wait)
{
    struct blame_period *periods = contention->periods.items;
    size_t last = contention->periods.count - 1;
    for (size_t at = wait->first_period; at <= last; at = periods[at].next) {
        if (periods[at].next < last) {
            add_blames(&periods[at].blames, &periods[periods[at].next].blames);
            periods[at].next = periods[periods[at].next].next;
        }
        add_blames(&wait->blames, &periods[at].blames);
    }
}

// Keeps the chain in proportion to the waiters, however many come and go.
static void restart_periods(struct lock_contention *contention)
{
    contention->period_limit = SPARE_PERIODS;
    for (struct lock_thread *waiter = contention->waiters; waiter; waiter = waiter->wait.next) {
        if (waiter->wait.has_periods)
            add_periods(contention, &waiter->wait);
        waiter->wait.first_period = 0;
        contention->period_limit++;
    }
    contention->periods.count = 0;
}

void lock_blame_waiters(const struct lock_state *state, const struct lock *lock,
                        const struct lock_blame *releaser)
{
    struct lock_contention *contention = lock->contention;
    struct lock_thread *waiter = contention->waiters;
    if (waiter && contention->periods.count)
        blame_since(state, lock, releaser, contention->blamed_until,
                    &contention->periods.items[contention->periods.count - 1].blames);
    contention->blamed_until = state->model->now;
    // The newest waiters come first.
    if (!waiter || waiter->wait.has_periods)
        return;
    if (contention->periods.count >= contention->period_limit)
        restart_periods(contention);
    size_t period = contention->periods.count;
    *ARRAY_ADD(&contention->periods) = (struct blame_period){.next = period + 1};
    for (; waiter && !waiter->wait.has_periods; waiter = waiter->wait.next) {
        blame_since(state, lock, releaser, waiter->wait.start, &waiter->wait.blames);
        waiter->wait.has_periods = true;
        waiter->wait.first_period = period;
    }
}

void lock_finish_blames(const struct lock_state *state, struct lock_wait *wait)
{
    struct lock_contention *contention = wait->lock->contention;
    if (wait->has_periods)
        add_periods(contention, wait);
    blame_since(state, wait->lock, NULL, wait->has_periods ? contention->blamed_until : wait->start,
                &wait->blames);
}
