// Pairs the begin and the end of waits on objects that have no holds, and matches them with wakes.
//
// A wake does not say whom it woke. It goes to those that have slept longest, and a thread that
// returns without one takes it from them.
#include <errno.h>

#include "runtime/shared/base/memory.h"
#include "tools/model/locks/state.h"

enum {
    RETRY_NS = 100 * 1000,
    ROUND_NS = 5 * 1000 * 1000,
    // Bounds the work of a wake. Those further back are charged to a later one.
    CHARGED_SLEEPERS = 64,
    EXAMINED_HOLDS = 8,
};

static const struct wake no_wake;

static struct wake wake_by(const struct lock_thread *self, uint64_t time, uint32_t stack)
{
    const struct model_thread *thread = self->thread;
    return (struct wake){time,  thread->process->pid, thread->tid,
                         stack, thread->zone,         self->history.past};
}

struct lock_group *wait_group_without_object(struct lock_state *state, enum wait_kind kind,
                                             uint32_t stack)
{
    return lock_group_of(state, (struct lock_origin){.kind = LOCK_FIRST_USE,
                                                     .first_use = stack,
                                                     .lock_kind = LOCK_KIND_OBJECT + kind});
}

static void note_order(struct lock_thread *self, struct wait_site *site)
{
    struct wait_history *history = &self->history;
    if (site == history->latest)
        return;
    if (!history->latest)
        wait_note_first(self, site);
    else if (site == history->earlier)
        history->latest->around = site;
    history->earlier = history->latest;
    history->latest = site;
}

// A zone in which a site waits again and again is around the loop that takes the work.
static bool is_zones_first(struct wait_history *history, struct wait_site *site)
{
    if (!history->zone_depth || history->zone_site == site)
        return false;
    if (!history->zone_site) {
        history->zone_site = site;
        history->zone_site_depth = history->zone_depth;
    }
    return true;
}

static void on_wait(void *part, struct model_thread *thread, const struct event *event)
{
    struct lock_state *state = part;
    struct lock_thread *self = lock_thread_of(thread);
    struct wait_history *history = &self->history;
    enum wait_kind kind = event->detail & WAIT_KIND_MASK;
    uint32_t stack = (uint32_t)event->wait.stack;
    uint64_t address = lock_address(self, event->wait.object);
    if (event->detail & WAIT_UNHOOKED && self->sleep.site)
        return;
    model_sight(thread, event);
    object_wait_end(state, self, WAIT_WAS_INTERRUPTED);
    // Within an announced wait, it is only how that lock is made.
    if (kind > WAIT_KIND_SPINLOCK || lock_thread_waits(self))
        return;
    uint64_t start =
        event->detail & WAIT_UNHOOKED ? sampled_wait_withdraw(state, self) : state->model->now;
    struct lock *object =
        kind == WAIT_KIND_JOIN ? NULL : lock_object_of(state, self->process, address, kind, stack);
    struct wait_site *site = wait_site_of(
        state, object ? object->group : wait_group_without_object(state, kind, stack), stack, kind);
    bool is_retry = history->latest == site && start - history->latest_end < RETRY_NS &&
                    (history->awaited || history->uncharged_ns);
    self->sleep = (struct object_wait){
        .site = site,
        .address = address,
        .partner = kind == WAIT_KIND_CONDITION ? lock_address(self, event->wait.partner)
                                               : event->wait.partner,
        .start = start,
        .charged_until = start,
        .carried_ns = is_retry ? history->uncharged_ns : 0,
        .serial = object ? object->serial : 0,
        .is_timed = event->detail & WAIT_TIMED,
        .counted = lock_selects(thread),
        .is_zones_first = is_zones_first(history, site),
    };
    site->counts.retries += is_retry && history->awaited && model_counts(state->model, thread);
    site->counts.switches += site->counts.last_tid && site->counts.last_tid != thread->tid;
    site->counts.last_tid = thread->tid;
    note_order(self, site);
    wait_note_any_order(self, site, false);
    if (object && !object->queue)
        object->queue = memory_zeroed(1, sizeof *object->queue);
    if (object)
        wait_queue_join(object->queue, self);
}

// A monitor may signal every change, and so the taking too, before it lets go of its mutex. Light
// mode has no holds to tell that by.
static bool signals_taking(const struct lock_thread *self)
{
    const struct wait_site *site = self->history.latest;
    return site->kind == WAIT_KIND_CONDITION && self->newest &&
           self->newest->site->stack == site->stack;
}

static void note_return(const struct lock_state *state, struct lock_thread *self,
                        struct wait_queue *queue, uint32_t stack)
{
    struct wait_site *site = self->history.latest;
    struct wait_counts *counts = &site->counts;
    self->history.awaited = 0;
    site->return_stack = stack;
    counts->returns++;
    counts->repeats += queue->was_returned;
    counts->passes += queue->last && queue->last->sleep.site == site;
    if (!counts->rounds || state->model->now - counts->last_return_time >= ROUND_NS) {
        counts->rounds++;
        counts->last_return_time = state->model->now;
    }
    queue->was_returned = true;
}

static void note_hold(struct wait_credit *credit, uint64_t length, uint64_t end)
{
    credit->holds++;
    credit->hold_ns += length;
    if (length >= credit->longest_hold_ns / 2)
        credit->last_long_hold_time = end;
    credit->longest_hold_ns = GREATER(credit->longest_hold_ns, length);
}

static void charge_sleepers(struct lock_state *state, struct wait_queue *queue,
                            const struct wake *wake, bool is_by_holder)
{
    uint64_t now = lock_now(state);
    struct wait_waker *waker = NULL;
    struct lock_thread *sleeper = queue->first;
    for (unsigned seen = 0; sleeper && seen < CHARGED_SLEEPERS; seen++) {
        struct object_wait *wait = &sleeper->sleep;
        uint64_t from = lock_clamp(state, wait->charged_until), length = now - from;
        if (wait->counted && state->model->in_window) {
            bool is_first = !waker;
            if (is_first || waker->site != wait->site)
                waker = wait_waker_of(state, wait->site, wake, from, now);
            if (is_first)
                note_hold(&waker->credit, length + wait->carried_ns, now);
            waker->credit.blocked_ns += length + wait->carried_ns;
            wait->site->counts.held_ns += is_by_holder ? length + wait->carried_ns : 0;
            wait->site->counts.held_again += is_by_holder && queue->was_returned;
        }
        wait->charged_until = state->model->now;
        wait->carried_ns = 0;
        sleeper = wait->next;
    }
    queue->was_returned |= is_by_holder && queue->first;
}

// Anybody may take a semaphore or a spinlock first, so there it is the latest wake that counts.
static void deliver(const struct wait_queue *queue, const struct wake *wake, enum wait_kind kind,
                    uint64_t count)
{
    bool is_open_to_all = kind == WAIT_KIND_SEMAPHORE || kind == WAIT_KIND_SPINLOCK;
    count = is_open_to_all ? CHARGED_SLEEPERS : count;
    for (struct lock_thread *sleeper = queue->first; sleeper && count;
         sleeper = sleeper->sleep.next)
        if (is_open_to_all || !sleeper->sleep.wake.tid) {
            wait_set_wake(sleeper, wake);
            count--;
        }
}

// A signal goes to those that have slept longest, which after attaching no hook has seen.
static bool goes_to_older_sleeper(const struct lock_thread *self, struct wait_queue *queue,
                                  const struct event *event)
{
    if (queue->knows_all_sleepers || self->thread->process->origin != ORIGIN_LATE ||
        (event->detail & WAIT_KIND_MASK) != WAIT_KIND_CONDITION || event->wake.count != 1)
        return false;
    queue->knows_all_sleepers = !sampled_wait_is_on(self->process, event->wake.object);
    return !queue->knows_all_sleepers;
}

static void on_wake(void *part, struct model_thread *thread, const struct event *event)
{
    struct lock_state *state = part;
    struct lock_thread *self = lock_thread_of(thread);
    enum wait_kind kind = event->detail & WAIT_KIND_MASK;
    const struct lock *object =
        lock_find(self->process, lock_object_key(lock_address(self, event->wake.object), kind));
    model_sight(thread, event);
    if (!object || !object->queue)
        return;
    struct wait_queue *queue = object->queue;
    struct wake wake = wake_by(self, state->model->now, (uint32_t)event->wake.stack);
    if (kind != WAIT_KIND_SEMAPHORE && self->history.latest &&
        self->history.awaited == object->serial && !signals_taking(self))
        note_return(state, self, queue, wake.stack);
    queue->only_waker =
        !queue->only_waker || queue->only_waker == thread->tid ? thread->tid : MANY_WAKERS;
    if (goes_to_older_sleeper(self, queue, event))
        return;
    charge_sleepers(state, queue, &wake, event->detail & WAKE_BY_HOLDER);
    deliver(queue, &wake, kind, event->wake.count);
}

static void find_waker(struct lock_state *state, struct lock_thread *self)
{
    const struct object_wait *wait = &self->sleep;
    if (wait->site->kind == WAIT_KIND_JOIN) {
        const struct model_process *process = self->thread->process;
        struct wake wake = {state->model->now, process->pid, .tid = (uint32_t)wait->partner};
        struct model_thread *joined = model_find_thread(state->model, process->id, wake.tid);
        if (joined)
            wake = wake_by(lock_thread_of(joined), wake.time, joined->last_seen.stack);
        wait_set_wake(self, &wake);
    } else if (wait->queue && wait->site->kind == WAIT_KIND_BARRIER) {
        const struct lock_thread *last = wait->queue->last;
        struct wake wake = wake_by(last, last->sleep.start, last->sleep.site->stack);
        deliver(wait->queue, &wake, WAIT_KIND_BARRIER, UINT64_MAX);
    } else if (wait->queue && wait->queue->first->sleep.wake.time >= wait->start) {
        struct lock_thread *first = wait->queue->first;
        while (first->sleep.next && first->sleep.next->sleep.wake.tid &&
               first->sleep.next->sleep.wake.time == first->sleep.wake.time)
            first = first->sleep.next;
        struct wake wake = first->sleep.wake;
        wait_set_wake(first, &no_wake);
        wait_set_wake(self, &wake);
    }
}

static bool keeps_others_waiting(const struct lock_thread *self)
{
    const struct lock_hold *hold = self->newest;
    for (unsigned seen = 0; hold && seen < EXAMINED_HOLDS; hold = hold->older, seen++)
        if (hold->lock->contention && hold->lock->contention->waiters)
            return true;
    return false;
}

// Were the object a lock, nobody has held it from the last wake until its sleeper ran again.
static void count_handoff(const struct lock_state *state, struct object_wait *wait)
{
    if (wait->counted && state->model->in_window)
        wait->site->counts.handoff_ns += lock_now(state) - lock_clamp(state, wait->charged_until);
    wait->charged_until = state->model->now;
}

static void hand_over(const struct lock_state *state, struct lock_thread *self)
{
    struct object_wait *wait = &self->sleep;
    bool may_be_lock = wait->site->kind != WAIT_KIND_CONDITION && wait->queue;
    struct lock_thread *other = may_be_lock ? wait->queue->first : NULL;
    if (!wait->wake.tid)
        return;
    // A join and a barrier have no wake of their own to charge the time to.
    wait->charged_until = GREATER(wait->charged_until, wait->wake.time);
    if (wait->site->kind == WAIT_KIND_BARRIER)
        other = NULL;
    for (unsigned seen = 0; other && seen < CHARGED_SLEEPERS; other = other->sleep.next, seen++)
        count_handoff(state, &other->sleep);
    count_handoff(state, wait);
}

static void count_signs(const struct lock_thread *self, const struct lock_span *span)
{
    const struct object_wait *wait = &self->sleep;
    struct wait_counts *counts = &wait->site->counts;
    uint64_t length = span->end - span->start;
    distribution_add(&wait->site->lengths, length);
    counts->zone_ns += wait->is_zones_first ? length : 0;
    counts->holding_ns += keeps_others_waiting(self) ? length : 0;
}

static void announce(const struct lock_state *state, const struct lock_thread *self,
                     struct lock_span span, enum wait_ending ending)
{
    const struct wake *wake = &self->sleep.wake;
    struct lock_blame waker = {wake->pid,  wake->tid,  wake->stack,
                               wake->zone, span.start, span.end - span.start};
    span.failed = ending != WAIT_WAS_WOKEN;
    span.unfinished = ending == WAIT_NEVER_ENDED;
    span.blames = &waker;
    span.blame_count = !span.failed && wake->tid;
    span.woken_at = span.blame_count ? lock_clamp(state, wake->time) : 0;
    bool waker_queued = wake->past.site && wake->past.site->group == span.group;
    span.turn_began = GREATER(span.start, waker_queued ? wake->past.end : 0);
    ARRAY_FOR_EACH (observer, &state->observers)
        if (observer->object_wait)
            observer->object_wait(observer->context, &span);
}

static void drop(struct lock_thread *self)
{
    wait_set_wake(self, &no_wake);
    wait_queue_leave(self);
    self->sleep.site = NULL;
}

void object_wait_end(struct lock_state *state, struct lock_thread *self, enum wait_ending ending)
{
    struct object_wait *wait = &self->sleep;
    struct wait_history *history = &self->history;
    if (!wait->site)
        return;
    struct lock_span span = lock_span_of_sleep(state, self);
    if (span.counted)
        count_signs(self, &span);
    if (ending == WAIT_WAS_WOKEN)
        hand_over(state, self);
    wait_enter(state, self, wait->site, &span, ending, &wait->wake);
    announce(state, self, span, ending);
    self->thread->wait_ns += lock_sleep_in_zone_ns(state->model, self);
    history->latest_end = state->model->now;
    history->awaited = ending == WAIT_WAS_WOKEN ? wait->serial : 0;
    history->uncharged_ns =
        ending == WAIT_TIMED_OUT && span.counted
            ? wait->carried_ns + lock_now(state) - lock_clamp(state, wait->charged_until)
            : 0;
    drop(self);
}

static void on_wait_end(void *part, struct model_thread *thread, const struct event *event)
{
    struct lock_thread *self = lock_thread_of(thread);
    const struct object_wait *wait = &self->sleep;
    uint64_t error = event->wait_end.error;
    if (!wait->site || (event->detail & WAIT_UNHOOKED && wait->site->kind != WAIT_KIND_JOIN))
        return;
    bool is_woken = !error || error == EOWNERDEAD || (error == EAGAIN && wait->wake.tid);
    if (is_woken && !wait->wake.tid)
        find_waker(part, self);
    if (is_woken && wait->site->kind == WAIT_KIND_BARRIER && wait->wake.tid == thread->tid)
        drop(self); // The last to arrive has not waited.
    else if (is_woken)
        object_wait_end(part, self, WAIT_WAS_WOKEN);
    else if (error == ETIMEDOUT)
        object_wait_end(part, self, WAIT_TIMED_OUT);
    else if (error == EINTR || error == ECANCELED || wait->charged_until != wait->start)
        object_wait_end(part, self, WAIT_WAS_INTERRUPTED);
    else
        drop(self); // The call failed without sleeping.
}

static void on_zone_begin(void *part, struct model_thread *thread, const struct event *event)
{
    (void)part, (void)event;
    lock_thread_of(thread)->history.zone_depth++;
}

static void on_zone_end(void *part, struct model_thread *thread, const struct event *event)
{
    struct wait_history *history = &lock_thread_of(thread)->history;
    (void)part, (void)event;
    history->zone_depth -= history->zone_depth > 0;
    history->sighted_zone_site = NULL;
    if (history->zone_depth < history->zone_site_depth)
        history->zone_site = NULL;
}

bool waits_thread_is_waiting(const struct model_thread *thread)
{
    const struct lock_thread *self = thread->parts[PART_LOCKS];
    return self && (self->wait.lock || self->sleep.site);
}

void object_waits_subscribe(struct lock_state *state)
{
    model_subscribe(state->model, EVENT_WAIT, on_wait, state);
    model_subscribe(state->model, EVENT_WAIT_END, on_wait_end, state);
    model_subscribe(state->model, EVENT_WAKE, on_wake, state);
    model_subscribe(state->model, EVENT_ZONE_BEGIN, on_zone_begin, state);
    model_subscribe(state->model, EVENT_ZONE_END, on_zone_end, state);
}
