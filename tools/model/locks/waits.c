// Waits for locks and on conditions, and what they cost the waiters of the locks held meanwhile.
#include <errno.h>

#include "runtime/shared/base/memory.h"
#include "tools/model/locks/order.h"
#include "tools/model/locks/state.h"
#include "tools/model/ordering.h"

// Of a thread's holds, only the newest are told when it stands still.
enum { STALLED_HOLD_LIMIT = 8 };

struct lock_contention *lock_contention_of(struct lock *lock)
{
    if (!lock->contention)
        lock->contention = memory_zeroed(1, sizeof *lock->contention);
    return lock->contention;
}

static uint64_t waited_for(const struct lock_state *state, const struct lock *lock)
{
    if (!lock->contention)
        return 0;
    lock_accrue(state, lock->contention);
    return lock->contention->waited;
}

static void begin_stall(const struct lock_state *state, const struct lock_thread *self)
{
    struct lock_hold *hold = self->newest;
    for (unsigned seen = 0; hold && seen < STALLED_HOLD_LIMIT; hold = hold->older, seen++)
        hold->waited_at_stall = waited_for(state, hold->lock);
}

static void end_stall(struct lock_state *state, const struct lock_thread *self,
                      const struct lock_span *span, struct lock_site *inner, struct lock_site *root)
{
    struct lock_hold *hold = self->newest;
    for (unsigned seen = 0; hold && seen < STALLED_HOLD_LIMIT; hold = hold->older, seen++) {
        uint64_t waited = waited_for(state, hold->lock);
        if (hold->lock->address == span->address || waited < hold->waited_at_stall)
            continue;
        uint64_t blocked = waited - hold->waited_at_stall;
        if (!blocked && (root || !span->counted))
            continue;
        struct lock_stall *stall = lock_stall_of(state, hold->site, inner, root);
        stall->count++;
        stall->stalled_ns += span->end - span->start;
        stall->blocked_ns += blocked;
    }
}

void lock_wait_link(struct lock_thread *self, struct lock *lock)
{
    struct lock_contention *contention = lock_contention_of(lock);
    self->wait.lock = lock;
    self->wait.previous = NULL;
    self->wait.next = contention->waiters;
    if (contention->waiters)
        contention->waiters->wait.previous = self;
    contention->waiters = self;
    contention->counted_waiters += self->wait.counted;
    contention->tentative_waiters += self->wait.is_tentative;
    self->wait.has_periods = false;
    self->wait.blames.count = 0;
}

static void unlink_wait(struct lock_wait *wait)
{
    struct lock_contention *contention = wait->lock->contention;
    *(wait->previous ? &wait->previous->wait.next : &contention->waiters) = wait->next;
    if (wait->next)
        wait->next->wait.previous = wait->previous;
    contention->counted_waiters -= wait->counted;
    contention->tentative_waiters -= wait->is_tentative;
    wait->lock = NULL;
}

static bool is_blocked(const struct lock_thread *self, const struct lock *lock)
{
    const struct lock_hold *hold = lock->holds;
    return hold && (hold->holder != self || hold->next_of_lock) &&
           !(hold->shared && self->wait.flags & LOCK_SHARED);
}

static void begin_wait(struct lock_state *state, struct lock_thread *self, struct lock *lock,
                       bool is_tentative)
{
    lock_accrue(state, lock->contention);
    self->wait.start = state->model->now;
    self->wait.generation = lock->contention->generation;
    self->wait.is_tentative = is_tentative;
    self->wait.counted = !is_tentative && lock_selects(self->thread);
    lock_wait_link(self, lock);
    begin_stall(state, self);
}

void lock_confirm_waits(struct lock_state *state, struct lock *lock)
{
    for (struct lock_thread *waiter = lock->contention->waiters, *next; waiter; waiter = next) {
        next = waiter->wait.next;
        if (waiter->wait.is_tentative && is_blocked(waiter, lock)) {
            unlink_wait(&waiter->wait);
            begin_wait(state, waiter, lock, false);
        }
    }
}

static void backdate(const struct lock_state *state, struct lock_wait *wait, uint64_t start)
{
    uint64_t past = wait->counted ? lock_now(state) - lock_clamp(state, start) : 0;
    wait->start = start;
    wait->lock->contention->waited += past;
    wait->lock->contention->uncharged += past;
}

void lock_confirm_past_waits(struct lock_state *state, struct lock *lock,
                             const struct lock_thread *releaser)
{
    struct lock_contention *contention = lock->contention;
    for (struct lock_thread *waiter = contention->waiters, *next; waiter; waiter = next) {
        next = waiter->wait.next;
        if (!waiter->wait.is_tentative || waiter == releaser)
            continue;
        uint64_t start = waiter->wait.start;
        unlink_wait(&waiter->wait);
        begin_wait(state, waiter, lock, false);
        backdate(state, &waiter->wait, start);
    }
}

static void open_wait(struct lock_state *state, struct lock_thread *self, struct lock *lock,
                      uint64_t stack, uint8_t flags, uint32_t owner)
{
    bool is_light = state->model->info.mode == MODE_LIGHT;
    lock_contention_of(lock);
    self->wait.site = lock_site_of(state, lock->group, stack);
    self->wait.owner = owner;
    self->wait.flags = flags;
    begin_wait(state, self, lock, !is_light && lock_is_custom(flags) && !is_blocked(self, lock));
}

void lock_wait_begin_earlier(struct lock_state *state, struct lock_thread *self, struct lock *lock,
                             uint32_t stack, uint64_t start)
{
    open_wait(state, self, lock, stack, LOCK_KIND_MUTEX, 0);
    backdate(state, &self->wait, start);
}

void lock_wait_over(struct lock_thread *self, uint64_t address)
{
    if (self->suspended.address == address)
        self->suspended.address = 0;
}

// A thread waits for one lock at a time. Of several announced waits, the outermost goes on later.
static void interrupt_wait(struct lock_state *state, struct lock_thread *self)
{
    struct suspended_wait outermost = self->suspended;
    bool is_announced = lock_is_custom(self->wait.flags);
    if (!outermost.address && is_announced)
        outermost = (struct suspended_wait){self->wait.lock->address, self->wait.site->stack,
                                            self->wait.flags};
    lock_wait_end(state, self, is_announced ? WAIT_SUSPENDED : WAIT_UNFINISHED);
    self->suspended = outermost;
}

static void on_wait(void *part, struct model_thread *thread, const struct event *event)
{
    struct lock_state *state = part;
    struct lock_thread *self = lock_thread_of(thread);
    uint64_t stack = event->lock_wait.stack;
    if (event->detail & LOCK_UNHOOKED && (self->wait.lock || self->sleep.site))
        return;
    model_sight(thread, event);
    if (self->wait.lock)
        interrupt_wait(state, self);
    uint64_t address = lock_address(self, event->lock_wait.lock);
    lock_wait_over(self, address);
    struct lock *lock = lock_of(state, self, address, stack, event->detail);
    lock_contention_of(lock);
    if (state->model->info.mode == MODE_LIGHT)
        lock_light_wait_begins(state, lock, (uint32_t)event->lock_wait.owner);
    open_wait(state, self, lock, stack, event->detail, (uint32_t)event->lock_wait.owner);
    if (event->detail & LOCK_UNHOOKED)
        backdate(state, &self->wait, sampled_wait_withdraw(state, self));
    // An order that hangs is never followed by an acquisition.
    if (self->newest && state->order && model_counts(state->model, thread))
        lock_order_note(state, self, lock, (uint32_t)stack, event->detail);
}

static struct lock_span span_of_wait(const struct lock_state *state, const struct lock_thread *self)
{
    return (struct lock_span){
        .thread = self->thread,
        .group = self->wait.site->group,
        .address = self->wait.lock->address,
        .stack = self->wait.site->stack,
        .start = lock_clamp(state, self->wait.start),
        .end = lock_now(state),
        .counted = self->wait.counted && state->model->in_window,
        .shared = self->wait.flags & LOCK_SHARED,
    };
}

static int compare_blames(const void *first, const void *second)
{
    const struct lock_blame *a = first, *b = second;
    return COMPARE(b->blocked_ns, a->blocked_ns);
}

static void announce_wait(const struct lock_state *state, struct lock_thread *self,
                          struct lock_span *span)
{
    struct lock_wait *wait = &self->wait;
    lock_finish_blames(state, wait);
    if (!wait->blames.count && wait->owner && !(wait->lock->flags & LOCK_WAS_ACQUIRED))
        wait->blames.items[wait->blames.count++] = (struct lock_blame){
            .pid = self->thread->process->pid,
            .tid = wait->owner,
            .stack = wait->owner == wait->lock->contention->owner
                         ? wait->lock->contention->owner_stack
                         : 0,
            .hold_start = span->start,
            .blocked_ns = span->end - span->start,
        };
    qsort(wait->blames.items, wait->blames.count, sizeof *wait->blames.items, compare_blames);
    span->blames = wait->blames.items;
    span->blame_count = wait->blames.count;
    ARRAY_FOR_EACH (observer, &state->observers)
        if (observer->wait)
            observer->wait(observer->context, span);
}

static void count_wait(struct lock_site *site, const struct lock_span *span,
                       enum wait_outcome outcome)
{
    uint64_t duration = span->end - span->start;
    site->counts.unfinished += outcome == WAIT_HUNG;
    site->counts.unfinished_ns += outcome == WAIT_HUNG ? duration : 0;
    site->counts.shared_wait_ns += span->shared ? duration : 0;
    site->counts.contended++;
    site->counts.timeouts += outcome == WAIT_GAVE_UP;
    site->counts.wait_ns += duration;
    site->counts.longest_wait_ns = GREATER(site->counts.longest_wait_ns, duration);
    distribution_add(&site->group->waits, duration);
}

// A wait can be taken back as long as none of it has been charged.
static bool retract_wait(struct lock_wait *wait, const struct lock_span *span)
{
    struct lock_contention *contention = wait->lock->contention;
    if (wait->generation != contention->generation)
        return false;
    uint64_t duration = wait->counted ? span->end - span->start : 0;
    contention->uncharged -= duration;
    contention->waited -= duration;
    return true;
}

static struct lock_site *latest_holder(struct lock_state *state, const struct lock *lock)
{
    struct lock_site *last = lock->holds ? lock->holds->site : lock->contention->last_holder;
    // Readers are in no particular order, and a replay must choose the same one.
    for (const struct lock_hold *hold = lock->holds; hold; hold = hold->next_of_lock)
        last = hold->site->id < last->id ? hold->site : last;
    return last ? last : lock_site_of(state, lock->group, 0);
}

// The last holder's own wait explains this one if it had the lock throughout, or queued for it too.
static struct past_wait past_of_holder(const struct lock_state *state,
                                       const struct lock_thread *self)
{
    uint32_t tid = self->wait.lock->contention->last_holder_tid;
    const struct model_thread *thread =
        model_find_thread(state->model, self->thread->process->id, tid);
    const struct lock_thread *holder = thread ? thread->parts[PART_LOCKS] : NULL;
    const struct past_wait *past = holder && holder != self ? &holder->history.past : NULL;
    bool explains = past && past->site &&
                    (tid == self->wait.owner || past->site->group == self->wait.site->group);
    return explains ? *past : (struct past_wait){0};
}

// A lock's waker is the holder that the wait ended after.
static void enter_in_ledger(struct lock_state *state, struct lock_thread *self,
                            const struct lock_span *span, enum wait_outcome outcome)
{
    const struct lock *lock = self->wait.lock;
    const struct lock_site *holder =
        lock->holds ? lock->holds->site : lock->contention->last_holder;
    bool is_rwlock = (self->wait.flags & LOCK_KIND_MASK) == LOCK_KIND_RWLOCK ||
                     (self->wait.flags & LOCK_KIND_MASK) == LOCK_KIND_CUSTOM_SHARED;
    enum wait_ending ending = outcome == WAIT_ACQUIRED  ? WAIT_WAS_WOKEN
                              : outcome == WAIT_GAVE_UP ? WAIT_TIMED_OUT
                              : outcome == WAIT_HUNG    ? WAIT_NEVER_ENDED
                                                        : WAIT_WAS_INTERRUPTED;
    wait_enter(
        state, self,
        wait_site_of(state, self->wait.site->group, span->stack,
                     is_rwlock ? WAIT_KIND_RWLOCK : WAIT_KIND_MUTEX),
        span, ending,
        &(struct wake){.stack = holder ? holder->stack : 0, .past = past_of_holder(state, self)});
}

static void close_wait(struct lock_state *state, struct lock_thread *self,
                       enum wait_outcome outcome)
{
    struct lock *lock = self->wait.lock;
    struct lock_span span = span_of_wait(state, self);
    span.failed = outcome != WAIT_ACQUIRED && outcome != WAIT_SUSPENDED;
    span.unfinished = outcome == WAIT_UNFINISHED || outcome == WAIT_HUNG;
    lock_accrue(state, lock->contention);
    if (self->wait.is_tentative || (outcome == WAIT_REFUSED && retract_wait(&self->wait, &span))) {
        unlink_wait(&self->wait);
        return;
    }
    self->thread->wait_ns += state->model->now - self->wait.start;
    if (span.counted)
        count_wait(self->wait.site, &span, outcome);
    enter_in_ledger(state, self, &span, outcome);
    if (self->newest)
        end_stall(state, self, &span, self->wait.site, latest_holder(state, lock));
    if (span.counted && span.failed && lock->contention->owner_stack)
        lock_counts_note_blocking(
            &lock_site_of(state, lock->group, lock->contention->owner_stack)->counts,
            span.end - span.start, span.end);
    if (state->observes_waits || !(lock->flags & LOCK_WAS_ACQUIRED))
        announce_wait(state, self, &span);
    unlink_wait(&self->wait);
    if (state->model->info.mode != MODE_LIGHT && !(lock->flags & LOCK_WAS_ACQUIRED))
        lock_charge_unseen_holder(state, lock);
}

void lock_wait_end(struct lock_state *state, struct lock_thread *self, enum wait_outcome outcome)
{
    struct suspended_wait outer = self->suspended;
    self->suspended.address = 0;
    close_wait(state, self, outcome);
    if (outer.address && outcome < WAIT_UNFINISHED)
        open_wait(state, self, lock_of(state, self, outer.address, outer.stack, outer.flags),
                  outer.stack, outer.flags, 0);
}

static void on_wait_end(void *part, struct model_thread *thread, const struct event *event)
{
    struct lock_thread *self = lock_thread_of(thread);
    struct lock *lock = self->wait.lock;
    uint64_t address = lock_address(self, event->lock_wait_end.lock);
    lock_wait_over(self, address);
    if (!lock || lock->address != address || event->detail & ~self->wait.flags & LOCK_UNHOOKED)
        return;
    struct lock_state *state = part;
    uint64_t error = event->lock_wait_end.error;
    if (!error || error == EOWNERDEAD) {
        if (state->model->info.mode == MODE_LIGHT)
            lock_light_acquired(state, lock, self);
        lock_wait_end(part, self, WAIT_ACQUIRED);
    } else {
        lock_wait_end(part, self,
                      error == ETIMEDOUT || error == ECANCELED ? WAIT_GAVE_UP : WAIT_REFUSED);
    }
}

void lock_condition_begin(struct lock_state *state, struct lock_thread *self, struct lock *lock,
                          uint64_t stack)
{
    lock_condition_end(state, self);
    self->condition = (struct condition_wait){
        .site = lock_site_of(state, lock->group, stack),
        .address = lock->address,
        .start = state->model->now,
        .counted = lock_selects(self->thread),
    };
    begin_stall(state, self);
}

void lock_condition_end(struct lock_state *state, struct lock_thread *self)
{
    struct lock_site *site = self->condition.site;
    if (!site)
        return;
    struct lock_span span = {
        .thread = self->thread,
        .group = site->group,
        .address = self->condition.address,
        .stack = site->stack,
        .start = lock_clamp(state, self->condition.start),
        .end = lock_now(state),
        .counted = self->condition.counted && state->model->in_window,
    };
    if (span.counted) {
        site->counts.condition_waits++;
        site->counts.condition_wait_ns += span.end - span.start;
    }
    end_stall(state, self, &span, site, NULL);
    ARRAY_FOR_EACH (observer, &state->observers)
        if (observer->condition_wait)
            observer->condition_wait(observer->context, &span);
    self->condition.site = NULL;
}

static void visit_wait(const struct lock_state *state, const struct lock_thread *self,
                       lock_span_handler *visit, void *context)
{
    struct lock_blame blames[LOCK_BLAME_LIMIT];
    struct lock_span span = span_of_wait(state, self);
    const struct lock *lock = self->wait.lock;
    span.blames = blames;
    for (const struct lock_hold *hold = lock->holds; hold && span.blame_count < LOCK_BLAME_LIMIT;
         hold = hold->next_of_lock) {
        const struct model_thread *holder = hold->holder->thread;
        uint64_t start = lock_clamp(state, hold->start);
        uint64_t blocked = (span.end - GREATER(start, span.start)) / lock->holder_count;
        blames[span.blame_count++] = (struct lock_blame){
            holder->process->pid, holder->tid, hold->site->stack, hold->zone, start, blocked};
    }
    uint64_t owner = lock_owner_awaited_by(state->model, self);
    if (owner && !lock->holds && !(lock->flags & LOCK_WAS_ACQUIRED))
        blames[span.blame_count++] = (struct lock_blame){
            .pid = self->thread->process->pid,
            .tid = (uint32_t)owner,
            .stack = lock->contention->owner_stack,
            .hold_start = span.start,
            .blocked_ns = span.end - span.start,
        };
    visit(context, &span);
}

void locks_visit_waits(struct locks *locks, lock_span_handler *visit, void *context)
{
    const struct lock_state *state = (struct lock_state *)locks;
    ARRAY_FOR_EACH (thread, &state->model->threads) {
        const struct lock_thread *self = (*thread)->parts[PART_LOCKS];
        if (lock_thread_waits(self))
            visit_wait(state, self, visit, context);
    }
}

void locks_visit_object_waits(struct locks *locks, lock_span_handler *visit, void *context)
{
    const struct lock_state *state = (struct lock_state *)locks;
    ARRAY_FOR_EACH (thread, &state->model->threads) {
        const struct lock_thread *self = (*thread)->parts[PART_LOCKS];
        if (!self || !self->sleep.site)
            continue;
        struct lock_span span = lock_span_of_sleep(state, self);
        visit(context, &span);
    }
}

uint64_t locks_pending_wait_ns(const struct model *model, const struct model_thread *thread)
{
    const struct lock_thread *self = thread->parts[PART_LOCKS];
    return lock_thread_waits(self) ? model->now - self->wait.start
                                   : lock_sleep_in_zone_ns(model, self);
}

void lock_waits_subscribe(struct lock_state *state)
{
    model_subscribe(state->model, EVENT_LOCK_WAIT, on_wait, state);
    model_subscribe(state->model, EVENT_LOCK_WAIT_END, on_wait_end, state);
    model_subscribe(state->model, EVENT_LOCK_BLAME, lock_on_blame, state);
    model_subscribe(state->model, EVENT_LOCK_HOLDER, lock_on_holder, state);
}
