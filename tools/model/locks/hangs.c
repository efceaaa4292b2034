// Finds the threads that can never go on, just now: those that wait for one another in a circle,
// and those that wait for a lock whose holder is gone.
#include <string.h>

#include "runtime/shared/base/memory.h"
#include "tools/model/locks/state.h"

enum {
    // A circle that rests on an owner's tid, or on a thread that waits for itself, could be
    // passing.
    DOUBTFUL_DEADLOCK_NS = 10 * 1000 * 1000,
    // Any thread may signal a condition, or unlock a mutex that another has left behind.
    PRESUMED_HANG_NS = 200 * 1000 * 1000,
};

struct step {
    struct lock_thread *thread;
    const struct lock_hold *hold; // Of the awaited lock, by the next step's thread; may be NULL.
    enum lock_tie tie;            // Of the next step's thread to what is awaited.
    bool has_begun;
};

struct search {
    struct lock_state *state;
    const struct lock_process *process;
    lock_hang_handler *visit;
    void *context;
    bool all_are_blocked;
    struct map blocked;   // By tid.
    struct map positions; // By thread: its place in the path plus one, or VISITED.
    ARRAY(struct step) path;
};

#define VISITED UINT64_MAX

// A thread that has had its signal waits for the mutex without a limit.
static bool waits_for_good(const struct lock_thread *thread)
{
    if (lock_thread_waits(thread))
        return !(thread->wait.flags & LOCK_TIMED) &&
               !(thread->wait.lock->flags & LOCK_PASSES_BETWEEN);
    return thread->sleep.site && (!thread->sleep.is_timed || lock_thread_is_signalled(thread));
}

// The lock that the thread waits for, if that is what it waits for.
static const struct lock *awaited_lock(const struct lock_thread *thread)
{
    if (lock_thread_waits(thread))
        return thread->wait.lock;
    return lock_thread_is_signalled(thread) ? lock_find(thread->process, thread->sleep.partner)
                                            : NULL;
}

static struct lock_span span_of(const struct lock_state *state, const struct lock_thread *thread)
{
    if (!lock_thread_waits(thread))
        return lock_span_of_sleep(state, thread);
    return (struct lock_span){.stack = thread->wait.site->stack,
                              .start = thread->wait.start,
                              .counted = thread->wait.counted};
}

// A thread that has taken a lock during an announced wait is running, as when it polls.
static bool stands_still(const struct lock_hold *hold)
{
    const struct lock_wait *wait = &hold->holder->wait;
    return !wait->lock || !lock_is_custom(wait->flags) || hold->start < wait->start;
}

// Only a writer in the queue can keep a reader out of a lock that readers hold.
static struct lock_thread *queued_writer(const struct lock_thread *self)
{
    const struct lock *lock = self->wait.lock;
    if (!lock_thread_waits(self) || !(self->wait.flags & LOCK_SHARED) ||
        !(lock->holds ? lock->holds->shared : self->wait.owner == self->thread->tid))
        return NULL;
    for (struct lock_thread *other = lock->contention->waiters; other; other = other->wait.next)
        if (!(other->wait.flags & LOCK_SHARED) && waits_for_good(other))
            return other;
    return NULL;
}

static struct lock_thread *next_holder(const struct search *search, struct step *step,
                                       const struct lock *lock, bool is_first)
{
    if (lock->holds) {
        step->hold = is_first ? lock->holds : step->hold->next_of_lock;
        while (step->hold && !stands_still(step->hold))
            step->hold = step->hold->next_of_lock;
        return step->hold ? step->hold->holder : NULL;
    }
    if (!is_first || lock->flags & LOCK_WAS_ACQUIRED)
        return NULL;
    return map_get_pointer(&search->blocked,
                           lock_owner_awaited_by(search->state->model, step->thread));
}

// The only thread that has ever woken the object. Where none has and nobody is left to, one that
// the sleeper keeps out of a lock.
static struct lock_thread *presumed_waker(const struct search *search,
                                          const struct lock_thread *self)
{
    const struct wait_queue *queue = self->sleep.queue;
    uint32_t tid = self->thread->tid;
    if (!queue || queue->only_waker == tid || self->sleep.wake.tid)
        return NULL;
    if (queue->only_waker || !search->all_are_blocked)
        return map_get_pointer(&search->blocked, queue->only_waker);
    for (struct lock_thread *other = search->process->threads; other; other = other->next) {
        const struct lock *lock = awaited_lock(other);
        if (lock && (lock->holds ? lock->holds->holder == self
                                 : lock_owner_awaited_by(search->state->model, other) == tid))
            return other;
    }
    return NULL;
}

// The next of the threads that this step's thread waits for; NULL after the last.
static struct lock_thread *next_awaited(const struct search *search, struct step *step)
{
    const struct lock_thread *self = step->thread;
    const struct lock *lock = awaited_lock(self);
    struct lock_thread *writer = queued_writer(self);
    bool is_first = !step->has_begun;
    step->has_begun = true;
    if (lock && !writer)
        return next_holder(search, step, lock, is_first);
    if (!is_first)
        return NULL;
    if (writer) {
        step->tie = TIE_QUEUED;
        return writer;
    }
    step->tie = self->sleep.site->kind == WAIT_KIND_JOIN ? TIE_JOINED : TIE_WAKES;
    return step->tie == TIE_JOINED ? map_get_pointer(&search->blocked, self->sleep.partner)
                                   : presumed_waker(search, self);
}

static bool is_certain(const struct search *search, const struct step *steps, size_t length)
{
    bool is_doubtful = length == 1;
    unsigned ties = 0;
    uint64_t latest = 0;
    for (const struct step *step = steps; step < steps + length; step++) {
        is_doubtful |= !step->hold || !lock_thread_waits(step->thread) ||
                       (step->hold->shared && step->thread->wait.flags & LOCK_SHARED);
        ties |= 1U << step->tie;
        latest = GREATER(latest, span_of(search->state, step->thread).start);
    }
    uint64_t age = search->state->model->now - latest;
    // Two idle threads that have woken each other in the past are no deadlock.
    if (ties & 1U << TIE_WAKES)
        return age >= PRESUMED_HANG_NS &&
               (ties & 1U << TIE_HOLDS || (ties & 1U << TIE_JOINED && search->all_are_blocked));
    return !is_doubtful || age >= DOUBTFUL_DEADLOCK_NS;
}

// `self`, as the thread that the step before waits for.
static struct lock_link link_of(const struct lock_state *state, const struct step *before,
                                const struct lock_thread *self)
{
    const struct lock *lock = awaited_lock(before->thread);
    struct lock_span wait = span_of(state, self);
    uint32_t owner_stack =
        lock && lock->contention && before->tie != TIE_QUEUED ? lock->contention->owner_stack : 0;
    return (struct lock_link){
        .group = lock ? lock->group : before->thread->sleep.site->group,
        .address = lock ? lock->address : before->thread->sleep.address,
        .tie = before->tie,
        .tid = self->thread->tid,
        .thread_name = self->thread->name,
        .held_stack = before->hold ? before->hold->site->stack : owner_stack,
        .wanted_stack = wait.stack,
        .since = wait.start,
    };
}

static void tell(const struct search *search, const struct step *steps, size_t length)
{
    struct lock_link *links = memory_zeroed(length, sizeof *links);
    for (size_t index = 0; index < length; index++)
        links[index] =
            link_of(search->state, &steps[(index + length - 1) % length], steps[index].thread);
    search->visit(search->context,
                  &(struct lock_cycle){steps->thread->thread->process->pid, length, links});
    free(links);
}

static void enter(struct search *search, struct lock_thread *thread)
{
    ARRAY_ADD(&search->path)->thread = thread;
    map_put(&search->positions, (uintptr_t)thread, search->path.count);
}

static void leave(struct search *search)
{
    struct step *step = &search->path.items[--search->path.count];
    map_put(&search->positions, (uintptr_t)step->thread, VISITED);
    *step = (struct step){0};
}

static void close_circle(struct search *search, size_t first)
{
    const struct step *steps = &search->path.items[first];
    size_t length = search->path.count - first;
    bool is_selected = false;
    for (size_t index = 0; index < length; index++)
        is_selected |= span_of(search->state, steps[index].thread).counted;
    if (is_selected && is_certain(search, steps, length))
        tell(search, steps, length);
    while (search->path.count > first)
        leave(search);
}

static void search_from(struct search *search, struct lock_thread *start)
{
    enter(search, start);
    while (search->path.count) {
        struct lock_thread *awaited =
            next_awaited(search, &search->path.items[search->path.count - 1]);
        uint64_t position = map_get(&search->positions, (uintptr_t)awaited);
        if (!awaited)
            leave(search);
        else if (!position && waits_for_good(awaited))
            enter(search, awaited);
        else if (position && position != VISITED)
            close_circle(search, position - 1);
    }
}

static bool ended_long_ago(const struct model *model, const struct model_thread *thread)
{
    return thread->ended && model->now - thread->end_time >= PRESUMED_HANG_NS;
}

// TIE_HOLDS unless the owner that the lock names is known to be gone.
static enum lock_tie tie_of_owner(const struct search *search, const struct lock *lock,
                                  uint32_t owner)
{
    const struct model *model = search->state->model;
    const struct model_process *process = search->process->process;
    const struct model_thread *thread = model_find_thread(model, process->id, owner);
    if (thread)
        return ended_long_ago(model, thread) ? TIE_ENDED : TIE_HOLDS;
    if (lock->table != &search->process->table) {
        ARRAY_FOR_EACH (other, &model->threads)
            if ((*other)->tid == owner && (!thread || (*other)->start_time >= thread->start_time))
                thread = *other;
        return thread && ended_long_ago(model, thread) ? TIE_ENDED : TIE_HOLDS;
    }
    bool is_of_parent =
        process->origin == ORIGIN_FORK && process->parent &&
        (owner < process->pid || model_find_thread(model, process->parent->id, owner));
    return is_of_parent ? TIE_FORKED : TIE_HOLDS;
}

// For a hold that ended in another process: the site that has held such locks for longest.
static uint32_t likeliest_holder(const struct lock_group *group)
{
    const struct lock_site *best = NULL;
    ARRAY_FOR_EACH (site, &group->sites)
        if ((*site)->counts.hold_ns > (best ? best->counts.hold_ns : 0))
            best = *site;
    return best ? best->stack : 0;
}

static void check_abandoned(struct search *search, struct lock_thread *self)
{
    const struct model *model = search->state->model;
    const struct lock *lock = self->wait.lock;
    if (!lock_thread_waits(self) || !self->wait.counted ||
        model->now - self->wait.start < PRESUMED_HANG_NS ||
        map_get(&search->positions, (uintptr_t)lock))
        return;
    struct step step = {self, lock->holds, TIE_ENDED, true};
    while (step.hold && !ended_long_ago(model, step.hold->holder->thread))
        step.hold = step.hold->next_of_lock;
    uint32_t owner = step.hold ? step.hold->holder->thread->tid
                               : (uint32_t)lock_owner_awaited_by(search->state->model, self);
    if (!step.hold)
        step.tie = owner && !lock->holds ? tie_of_owner(search, lock, owner) : TIE_HOLDS;
    if (step.tie == TIE_HOLDS)
        return;
    map_put(&search->positions, (uintptr_t)lock, VISITED);
    struct lock_link link = link_of(search->state, &step, self);
    link.gone_tid = owner;
    link.is_held_stack_a_guess = !link.held_stack;
    link.held_stack = link.held_stack ?: likeliest_holder(lock->group);
    search->visit(search->context, &(struct lock_cycle){self->thread->process->pid, 1, &link});
}

static bool all_are_blocked(const struct search *search)
{
    ARRAY_FOR_EACH (thread, &search->state->model->threads)
        if ((*thread)->process == search->process->process &&
            !ended_long_ago(search->state->model, *thread) &&
            !map_get(&search->blocked, (*thread)->tid))
            return false;
    return true;
}

void lock_find_hangs(struct lock_state *state, const struct lock_process *process,
                     lock_hang_handler *visit, void *context)
{
    if (!state->model->in_window)
        return;
    struct search search = {state, process, visit, .context = context};
    for (struct lock_thread *thread = process->threads; thread; thread = thread->next)
        if (waits_for_good(thread))
            map_put_pointer(&search.blocked, thread->thread->tid, thread);
    search.all_are_blocked = search.blocked.count && all_are_blocked(&search);
    for (struct lock_thread *thread = process->threads; thread; thread = thread->next) {
        if (!waits_for_good(thread))
            continue;
        check_abandoned(&search, thread);
        if (!map_get(&search.positions, (uintptr_t)thread))
            search_from(&search, thread);
    }
    map_free(&search.blocked);
    map_free(&search.positions);
    ARRAY_FREE(&search.path);
}

void locks_visit_hangs(struct locks *locks, lock_hang_handler *visit, void *context)
{
    struct lock_state *state = (struct lock_state *)locks;
    ARRAY_FOR_EACH (process, &state->model->processes)
        if ((*process)->parts[PART_LOCKS])
            lock_find_hangs(state, (*process)->parts[PART_LOCKS], visit, context);
}

void lock_hang_keep(void *locks, const struct lock_cycle *hang)
{
    struct locks *keeper = locks;
    struct lock_cycle *copy = lock_hang_is_abandonment(hang) ? ARRAY_ADD(&keeper->abandoned)
                                                             : ARRAY_ADD(&keeper->deadlocks);
    *copy = *hang;
    copy->links = memory_zeroed(hang->length, sizeof *copy->links);
    for (size_t index = 0; index < hang->length; index++) {
        const char *name = hang->links[index].thread_name;
        copy->links[index] = hang->links[index];
        copy->links[index].thread_name = name ? memory_copy_text(name, strlen(name)) : NULL;
    }
}

void lock_cycle_free(struct lock_cycle *cycle)
{
    for (size_t index = 0; index < cycle->length; index++)
        free((char *)cycle->links[index].thread_name);
    free(cycle->links);
}
