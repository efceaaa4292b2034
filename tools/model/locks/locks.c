// The life of the locks part, and of its state for each process and thread.
#include "runtime/shared/base/memory.h"
#include "tools/model/heap/heap.h"
#include "tools/model/locks/order.h"
#include "tools/model/locks/state.h"

struct lock_process *lock_process_of(struct model_process *process)
{
    if (!process->parts[PART_LOCKS]) {
        struct lock_process *own = memory_zeroed(1, sizeof *own);
        own->process = process;
        process->parts[PART_LOCKS] = own;
    }
    return process->parts[PART_LOCKS];
}

struct lock_thread *lock_thread_create(struct model_thread *thread)
{
    struct lock_thread *self = memory_zeroed(1, sizeof *self);
    self->thread = thread;
    self->process = lock_process_of(thread->process);
    self->held_sum = hash_word(~map_pair_key(thread->process->id, thread->tid));
    self->next = self->process->threads;
    if (self->next)
        self->next->previous = self;
    self->process->threads = self;
    thread->parts[PART_LOCKS] = self;
    return self;
}

static void make_orphan(struct lock_thread *self)
{
    struct model_thread *copy = memory_zeroed(1, sizeof *copy);
    *copy = (struct model_thread){
        .process = self->thread->process,
        .tid = self->thread->tid,
        .end_time = self->thread->end_time,
        .ended = true,
        .selected = self->thread->selected,
        .in_zone = self->thread->in_zone,
        .allocations = self->thread->allocations,
        .allocated_bytes = self->thread->allocated_bytes,
    };
    self->thread->parts[PART_LOCKS] = NULL;
    self->thread = copy;
    self->is_orphan = true;
}

struct lock_thread *lock_orphan_create(const struct model_thread *original)
{
    struct model_thread thread = *original;
    struct lock_thread *self = lock_thread_create(&thread);
    make_orphan(self);
    return self;
}

static void destroy_thread(struct lock_thread *self)
{
    *(self->previous ? &self->previous->next : &self->process->threads) = self->next;
    if (self->next)
        self->next->previous = self->previous;
    if (self->is_orphan)
        free(self->thread);
    else
        self->thread->parts[PART_LOCKS] = NULL;
    free(self);
}

void lock_thread_tidy(struct lock_thread *self)
{
    if (self->is_orphan && !self->newest && !self->wait.lock && !self->condition.site &&
        !self->sleep.site)
        destroy_thread(self);
}

static void forget_thread(void *part, struct model_thread *thread)
{
    struct lock_thread *self = thread->parts[PART_LOCKS];
    (void)part;
    if (!self)
        return;
    make_orphan(self);
    lock_thread_tidy(self);
}

static void end_waits(struct lock_state *state, struct lock_thread *self)
{
    if (self->wait.lock)
        lock_wait_end(state, self, WAIT_UNFINISHED);
    lock_condition_end(state, self);
    object_wait_end(state, self, WAIT_WAS_INTERRUPTED);
}

// Its holds go on: nobody else gets those locks, unless they are robust.
static void on_thread_end(void *part, struct model_thread *thread, const struct event *event)
{
    (void)event;
    if (thread->parts[PART_LOCKS])
        end_waits(part, thread->parts[PART_LOCKS]);
}

static void close_threads(struct lock_state *state, struct lock_process *process)
{
    for (struct lock_thread *self = process->threads; self; self = self->next)
        end_waits(state, self);
    for (struct lock_thread *self = process->threads, *next; self; self = next) {
        next = self->next;
        while (self->newest)
            lock_hold_end(state, self->newest);
        destroy_thread(self);
    }
}

static void close_process(struct lock_state *state, struct model_process *process)
{
    struct lock_process *own = process->parts[PART_LOCKS];
    if (!own)
        return;
    close_threads(state, own);
    lock_process_clear(state, own);
    process->parts[PART_LOCKS] = NULL;
    free(own);
}

static void end_process(void *part, struct model_process *process)
{
    const struct lock_process *own = process->parts[PART_LOCKS];
    if (!own)
        return;
    lock_find_hangs(part, own, lock_hang_keep, part);
    lock_note_blockers(part, own);
    for (struct lock_thread *self = own->threads; self; self = self->next) {
        if (self->wait.lock)
            lock_wait_end(part, self, WAIT_HUNG);
        object_wait_end(part, self, WAIT_NEVER_ENDED);
    }
    close_process(part, process);
}

static void forget_what_is_open(struct lock_state *state, struct model_process *process)
{
    if (process->parts[PART_LOCKS])
        close_threads(state, process->parts[PART_LOCKS]);
}

static void for_each_process(struct lock_state *state,
                             void (*action)(struct lock_state *, struct model_process *))
{
    action(state, model_process(state->model, 0));
    ARRAY_FOR_EACH (process, &state->model->processes)
        action(state, *process);
}

// A hold whose release was lost would last for ever, and make up order cycles and deadlocks.
static void on_lost(void *part, struct model_thread *thread, const struct event *event)
{
    if (event->process)
        forget_what_is_open(part, thread->process);
    else
        for_each_process(part, forget_what_is_open);
}

static void restart_allocations(struct lock_state *state, struct model_process *process)
{
    const struct lock_process *own = process->parts[PART_LOCKS];
    (void)state;
    for (const struct lock_thread *self = own ? own->threads : NULL; self; self = self->next)
        for (struct lock_hold *hold = self->newest; hold; hold = hold->older) {
            hold->allocations = self->thread->allocations;
            hold->allocated_bytes = self->thread->allocated_bytes;
        }
}

static void open_window(void *part)
{
    struct lock_state *state = part;
    state->floor = state->model->filter.from;
    for_each_process(state, restart_allocations);
}

static void finish_process(struct lock_state *state, struct model_process *process)
{
    end_process(state, process);
}

static void finish(void *part)
{
    struct lock_state *state = part;
    if (state->order)
        lock_order_search(state, false);
    locks_ignore_order(&state->public);
    for_each_process(state, finish_process);
}

static void on_wait_trigger(void *part, struct model_thread *thread, const struct event *event)
{
    (void)thread;
    ((struct lock_state *)part)->public.trigger_ns = event->wait_trigger.limit_ns;
}

static void *create(struct model *model)
{
    struct lock_state *state = memory_zeroed(1, sizeof *state);
    state->model = model;
    state->heap = model_attach(model, &heap_part);
    state->order = lock_order_create();
    state->floor = model->filter.from;
    lock_identity_subscribe(state);
    lock_holds_subscribe(state);
    lock_waits_subscribe(state);
    object_waits_subscribe(state);
    sampled_waits_subscribe(state);
    model_subscribe(model, EVENT_THREAD_END, on_thread_end, state);
    model_subscribe(model, EVENT_WAIT_TRIGGER, on_wait_trigger, state);
    model_subscribe(model, EVENT_LOST, on_lost, state);
    return state;
}

static void destroy(void *part)
{
    struct lock_state *state = part;
    ARRAY_FREE(&state->observers);
    locks_ignore_order(&state->public);
    for_each_process(state, close_process);
    while (state->spare_holds) {
        struct lock_hold *hold = state->spare_holds;
        state->spare_holds = hold->older;
        free(hold);
    }
    ARRAY_FOR_EACH (cycle, &state->public.order_cycles)
        lock_cycle_free(cycle);
    ARRAY_FOR_EACH (cycle, &state->public.deadlocks)
        lock_cycle_free(cycle);
    ARRAY_FOR_EACH (hang, &state->public.abandoned)
        lock_cycle_free(hang);
    ARRAY_FREE(&state->public.abandoned);
    ARRAY_FREE(&state->public.order_cycles);
    ARRAY_FREE(&state->public.deadlocks);
    wait_ledger_free(state);
    lock_groups_free(state);
    map_free(&state->files);
    map_free(&state->loaded_locks);
    map_free(&state->loaded_regions);
    map_free(&state->loaded_nodes);
    free(state);
}

void locks_observe(struct locks *locks, struct lock_observer observer)
{
    struct lock_state *state = (struct lock_state *)locks;
    *ARRAY_ADD(&state->observers) = observer;
    state->observes_holds |= observer.hold != NULL;
    state->observes_waits |= observer.wait && !observer.wants_only_unseen_holders;
}

void locks_ignore_order(struct locks *locks)
{
    struct lock_state *state = (struct lock_state *)locks;
    lock_order_destroy(state->order);
    state->order = NULL;
}

const struct model_part locks_part = {
    .id = PART_LOCKS,
    .create = create,
    .destroy = destroy,
    .open_window = open_window,
    .end_process = end_process,
    .forget_thread = forget_thread,
    .finish = finish,
    .save = lock_save,
    .load = lock_load,
};
