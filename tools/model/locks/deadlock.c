// Finds the threads that wait for one another in a circle, just now.
#include <string.h>

#include "runtime/shared/base/memory.h"
#include "tools/model/locks/state.h"

// A circle that rests on an owner's tid, or on a thread that waits for itself, could be passing.
enum { DOUBTFUL_DEADLOCK_NS = 10 * 1000 * 1000 };

struct step {
    struct lock_thread *thread;
    const struct lock_hold *hold; // Of the awaited lock, by the next step's thread; may be NULL.
    bool has_begun;
};

struct search {
    struct lock_state *state;
    struct map blocked;   // By tid.
    struct map positions; // By thread: its place in the path plus one, or VISITED.
    ARRAY(struct step) path;
};

#define VISITED UINT64_MAX

static bool waits_for_good(const struct lock_thread *thread)
{
    return lock_thread_waits(thread) && !(thread->wait.flags & LOCK_TIMED) &&
           !(thread->wait.lock->flags & LOCK_PASSES_BETWEEN);
}

// A thread that has taken a lock during an announced wait is running, as when it polls.
static bool stands_still(const struct lock_hold *hold)
{
    const struct lock_wait *wait = &hold->holder->wait;
    return !wait->lock || !lock_is_custom(wait->flags) || hold->start < wait->start;
}

// The next of the threads that this step's thread waits for; NULL after the last.
static struct lock_thread *next_holder(const struct search *search, struct step *step)
{
    const struct lock *lock = step->thread->wait.lock;
    bool is_first = !step->has_begun;
    step->has_begun = true;
    if (lock->holds) {
        step->hold = is_first ? lock->holds : step->hold->next_of_lock;
        while (step->hold && !stands_still(step->hold))
            step->hold = step->hold->next_of_lock;
        return step->hold ? step->hold->holder : NULL;
    }
    if (!is_first || lock->flags & LOCK_WAS_ACQUIRED)
        return NULL;
    bool is_light = search->state->model->info.mode == MODE_LIGHT;
    return map_get_pointer(&search->blocked,
                           is_light ? lock->contention->owner : step->thread->wait.owner);
}

static bool is_certain(const struct search *search, const struct step *steps, size_t length)
{
    bool is_doubtful = length == 1;
    uint64_t latest = 0;
    for (const struct step *step = steps; step < steps + length; step++) {
        is_doubtful |=
            !step->hold || (step->hold->shared && step->thread->wait.flags & LOCK_SHARED);
        latest = GREATER(latest, step->thread->wait.start);
    }
    return !is_doubtful || search->state->model->now - latest >= DOUBTFUL_DEADLOCK_NS;
}

static void add_deadlock(struct lock_state *state, const struct step *steps, size_t length)
{
    struct lock_link *links = memory_zeroed(length, sizeof *links);
    for (size_t index = 0; index < length; index++) {
        const struct step *before = &steps[(index + length - 1) % length];
        const struct lock_thread *self = steps[index].thread;
        const char *name = self->thread->name;
        links[index] = (struct lock_link){
            .group = before->thread->wait.lock->group,
            .address = before->thread->wait.lock->address,
            .tid = self->thread->tid,
            .thread_name = name ? memory_copy_text(name, strlen(name)) : NULL,
            .held_stack = before->hold ? before->hold->site->stack
                                       : before->thread->wait.lock->contention->owner_stack,
            .wanted_stack = self->wait.site->stack,
            .since = self->wait.start,
        };
    }
    *ARRAY_ADD(&state->public.deadlocks) =
        (struct lock_cycle){steps->thread->thread->process->pid, length, links};
}

void lock_cycle_free(struct lock_cycle *cycle)
{
    for (size_t index = 0; index < cycle->length; index++)
        free((char *)cycle->links[index].thread_name);
    free(cycle->links);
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
        is_selected |= steps[index].thread->wait.counted;
    if (is_selected && is_certain(search, steps, length))
        add_deadlock(search->state, steps, length);
    while (search->path.count > first)
        leave(search);
}

static void search_from(struct search *search, struct lock_thread *start)
{
    enter(search, start);
    while (search->path.count) {
        struct lock_thread *holder =
            next_holder(search, &search->path.items[search->path.count - 1]);
        uint64_t position = map_get(&search->positions, (uintptr_t)holder);
        if (!holder)
            leave(search);
        else if (!position && waits_for_good(holder))
            enter(search, holder);
        else if (position && position != VISITED)
            close_circle(search, position - 1);
    }
}

void lock_find_deadlocks(struct lock_state *state, struct lock_process *process)
{
    if (!state->model->in_window)
        return;
    struct search search = {.state = state};
    for (struct lock_thread *thread = process->threads; thread; thread = thread->next)
        if (waits_for_good(thread))
            map_put_pointer(&search.blocked, thread->thread->tid, thread);
    for (struct lock_thread *thread = process->threads; thread; thread = thread->next)
        if (waits_for_good(thread) && !map_get(&search.positions, (uintptr_t)thread))
            search_from(&search, thread);
    map_free(&search.blocked);
    map_free(&search.positions);
    ARRAY_FREE(&search.path);
}
