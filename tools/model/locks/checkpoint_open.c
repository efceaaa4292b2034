// What is open at a checkpoint: shared regions, live locks, and each thread's wait and holds.
#include "runtime/shared/base/memory.h"
#include "tools/model/locks/checkpoint.h"

// A lock that has never been used loads as NULL.
static struct lock *used_lock_field(struct fields *fields, const struct lock_state *state,
                                    struct lock *lock)
{
    uint64_t serial = fields_number(fields, lock ? lock->serial : 0);
    if (!fields->in)
        return lock;
    lock = map_get_pointer(&state->loaded_locks, serial);
    return lock && lock->group ? lock : NULL;
}

static void attach_region(struct lock_state *state, struct lock_process *process,
                          const struct lock_region *contents)
{
    struct lock_region *region = map_get_pointer(&state->loaded_regions, contents->serial);
    if (!region) {
        region = memory_zeroed(1, sizeof *region);
        *region = *contents;
        map_put_pointer(&state->loaded_regions, region->serial, region);
    }
    lock_region_attach(state, process, region);
}

static void region_fields(struct fields *fields, struct lock_state *state,
                          struct model_process *owner, struct lock_region *region)
{
    struct lock_process *process = lock_process_of(fields_process(fields, owner));
    FIELDS_NUMBER(fields, region->serial);
    FIELDS_NUMBER(fields, region->start);
    FIELDS_NUMBER(fields, region->end);
    fields_id(fields, &region->stack, FIELD_STACK);
    if (fields->in && fields_require(fields, process->regions.count < LOCK_REGION_LIMIT))
        attach_region(state, process, region);
}

static void alias_fields(struct fields *fields, struct model_process *owner,
                         struct lock_alias *alias)
{
    struct lock_process *process = lock_process_of(fields_process(fields, owner));
    FIELDS_WORDS(fields, alias);
    if (fields->in && fields_require(fields, process->aliases.count < LOCK_REGION_LIMIT))
        *ARRAY_ADD(&process->aliases) = *alias;
}

static void contention_fields(struct fields *fields, struct lock_contention *contention)
{
    contention->last_holder = lock_site_field(fields, contention->last_holder);
    LOCK_TIME_FIELD(fields, contention->accrued_at);
    FIELDS_NUMBER(fields, contention->generation);
    FIELDS_NUMBER(fields, contention->late_releases);
    FIELDS_NUMBER(fields, contention->late_release_deadline);
    FIELDS_NUMBER(fields, contention->owner);
    FIELDS_NUMBER(fields, contention->last_acquirer);
    FIELDS_NUMBER(fields, contention->was_released);
    FIELDS_NUMBER(fields, contention->unclaimed_owner);
    FIELDS_TOTAL(fields, contention->waited);
    FIELDS_TOTAL(fields, contention->uncharged);
    FIELDS_TOTAL(fields, contention->share);
    FIELDS_TOTAL(fields, contention->unclaimed);
    FIELDS_TOTAL(fields, contention->doubtful);
    if (fields_go_on(fields))
        fields_id(fields, &contention->owner_stack, FIELD_STACK);
    if (fields_go_on(fields))
        FIELDS_NUMBER(fields, contention->last_holder_tid);
}

// NULL where its address is taken.
static struct lock *insert_lock(struct lock_state *state, struct lock_process *process,
                                uint64_t region_serial, struct lock *contents)
{
    struct lock_region *region = map_get_pointer(&state->loaded_regions, region_serial);
    struct lock_table *table = region ? &region->table : &process->table;
    if (map_get(&table->locks, contents->address))
        return NULL;
    contents->flags |= contents->group ? 0 : LOCK_NEEDS_GROUP;
    struct lock *lock = lock_insert(table, contents);
    map_put_pointer(&state->loaded_locks, lock->serial, lock);
    process->has_names |= lock->name != 0;
    return lock;
}

// `region_serial` is 0 for a lock of the process's own.
static void lock_fields(struct fields *fields, struct lock_state *state,
                        struct model_process *owner, uint64_t region_serial, struct lock *lock)
{
    owner = fields_process(fields, owner);
    FIELDS_NUMBER(fields, region_serial);
    FIELDS_NUMBER(fields, lock->address);
    FIELDS_NUMBER(fields, lock->serial);
    fields_id(fields, &lock->name, FIELD_NAME);
    FIELDS_NUMBER(fields, lock->flags);
    FIELDS_NUMBER(fields, lock->container);
    lock->group = lock_group_field(fields, lock->group);
    bool is_contended = fields_number(fields, lock->contention != NULL);
    if (fields->in)
        lock = insert_lock(state, lock_process_of(owner), region_serial, lock);
    if (fields_require(fields, lock) && is_contended && fields_require(fields, lock->group))
        contention_fields(fields, lock_contention_of(lock));
    if (fields_require(fields, lock) && fields_go_on(fields))
        wait_queue_fields(fields, &lock->queue);
}

static void wait_fields(struct fields *fields, struct lock_state *state, struct lock_thread *self)
{
    struct lock_wait *wait = &self->wait;
    struct lock_site *site = lock_site_field(fields, wait->lock ? wait->site : NULL);
    struct lock *lock = used_lock_field(fields, state, wait->lock);
    LOCK_TIME_FIELD(fields, wait->start);
    FIELDS_NUMBER(fields, wait->generation);
    FIELDS_NUMBER(fields, wait->owner);
    FIELDS_NUMBER(fields, wait->flags);
    FIELDS_NUMBER(fields, wait->is_tentative);
    if (!fields->in)
        return;
    wait->site = site;
    wait->counted = !wait->is_tentative && lock_selects(self->thread);
    if (site && fields_require(fields, lock))
        lock_wait_link(self, lock);
}

static void suspended_fields(struct fields *fields, struct lock_thread *self)
{
    if (!fields_require(fields, self && self->wait.lock))
        return;
    FIELDS_NUMBER(fields, self->suspended.address);
    fields_id(fields, &self->suspended.stack, FIELD_STACK);
    FIELDS_NUMBER(fields, self->suspended.flags);
}

// A later thread may have taken over its tid.
static bool is_gone(struct model *model, const struct lock_thread *self)
{
    const struct model_thread *thread = self->thread;
    return self->is_orphan || model_thread(model, thread->process->id, thread->tid) != thread;
}

static struct lock_thread *restore_thread(struct model *model, struct model_thread *saved,
                                          bool was_gone)
{
    if (!was_gone)
        return lock_thread_of(model_thread(model, saved->process->id, saved->tid));
    saved->selected = saved->process->selected && !model->filter.thread;
    saved->in_zone = !model->filter.zone;
    return lock_orphan_create(saved);
}

static void thread_fields(struct fields *fields, struct lock_state *state, struct lock_thread *self)
{
    struct model_thread *thread = self->thread;
    thread->process = fields_process(fields, thread->process);
    FIELDS_NUMBER(fields, thread->tid);
    bool was_gone = fields_number(fields, !fields->in && is_gone(state->model, self));
    LOCK_TIME_FIELD(fields, thread->end_time);
    FIELDS_NUMBER(fields, thread->allocations);
    FIELDS_NUMBER(fields, thread->allocated_bytes);
    if (fields->in) {
        self = state->loaded_thread = restore_thread(state->model, thread, was_gone);
        if (!fields_require(fields, !self->wait.lock))
            return;
        self->condition.counted = lock_selects(self->thread);
    }
    self->condition.site = lock_site_field(fields, self->condition.site);
    FIELDS_NUMBER(fields, self->condition.address);
    LOCK_TIME_FIELD(fields, self->condition.start);
    wait_fields(fields, state, self);
    if (fields_go_on(fields))
        wait_thread_fields(fields, state, self);
}

static void hold_fields(struct fields *fields, struct lock_state *state, struct lock_thread *self,
                        struct lock_hold *hold)
{
    struct lock *lock = used_lock_field(fields, state, hold->lock);
    struct lock_site *site = lock_site_field(fields, hold->site);
    FIELDS_NUMBER(fields, hold->shared);
    if (!fields_require(fields, self && lock && site))
        return;
    if (fields->in) {
        hold = lock_hold_link(state, self, lock, hold->shared);
        hold->site = site;
        hold->counted = lock_selects(self->thread);
    }
    LOCK_TIME_FIELD(fields, hold->start);
    FIELDS_NUMBER(fields, hold->depth);
    fields_id(fields, &hold->zone, FIELD_LOCATION);
    FIELDS_TOTAL(fields, hold->share);
    FIELDS_NUMBER(fields, hold->allocations);
    FIELDS_NUMBER(fields, hold->allocated_bytes);
    FIELDS_TOTAL(fields, hold->waited_at_stall);
    if (!fields_keep_totals(fields)) {
        hold->allocations = self->thread->allocations;
        hold->allocated_bytes = self->thread->allocated_bytes;
    }
}

static void save_table(struct lock_state *state, struct model_process *process,
                       uint32_t region_serial, const struct lock_table *table)
{
    MAP_FOR_EACH (entry, &table->locks)
        RECORD_SAVE(state->model, LOCK_RECORD_LOCK, lock_fields, state, process, region_serial,
                    lock_of_entry(entry));
}

static void save_locks(struct lock_state *state, const struct lock_process *own,
                       struct map *saved_regions)
{
    ARRAY_FOR_EACH (entry, &own->regions) {
        struct lock_region *region = *entry;
        RECORD_SAVE(state->model, LOCK_RECORD_REGION, region_fields, state, own->process, region);
        if (!map_get(saved_regions, region->serial))
            save_table(state, own->process, region->serial, &region->table);
        map_put(saved_regions, region->serial, 1);
    }
    ARRAY_FOR_EACH (alias, &own->aliases)
        RECORD_SAVE(state->model, LOCK_RECORD_ALIAS, alias_fields, own->process, alias);
    save_table(state, own->process, 0, &own->table);
}

static void save_thread(struct lock_state *state, struct lock_thread *self)
{
    RECORD_SAVE(state->model, LOCK_RECORD_THREAD, thread_fields, state, self);
    if (self->suspended.address)
        RECORD_SAVE(state->model, LOCK_RECORD_SUSPENDED_WAIT, suspended_fields, self);
    struct lock_hold *hold = self->newest;
    while (hold && hold->older)
        hold = hold->older;
    for (; hold; hold = hold->newer)
        RECORD_SAVE(state->model, LOCK_RECORD_HOLD, hold_fields, state, self, hold);
}

// Oldest first, so that loading rebuilds the list in its order.
static void save_threads(struct lock_state *state, const struct lock_process *own)
{
    struct lock_thread *self = own->threads;
    while (self && self->next)
        self = self->next;
    for (; self; self = self->previous)
        save_thread(state, self);
}

void lock_save_open(struct lock_state *state)
{
    struct map saved_regions = {0};
    ARRAY_FOR_EACH (process, &state->model->processes)
        if ((*process)->parts[PART_LOCKS])
            save_locks(state, (*process)->parts[PART_LOCKS], &saved_regions);
    map_free(&saved_regions);
    ARRAY_FOR_EACH (process, &state->model->processes)
        if ((*process)->parts[PART_LOCKS])
            save_threads(state, (*process)->parts[PART_LOCKS]);
}

void lock_load_open(struct lock_state *state, struct fields *fields, uint64_t kind)
{
    if (kind == LOCK_RECORD_REGION)
        region_fields(fields, state, NULL, &(struct lock_region){0});
    else if (kind == LOCK_RECORD_ALIAS)
        alias_fields(fields, NULL, &(struct lock_alias){0});
    else if (kind == LOCK_RECORD_LOCK)
        lock_fields(fields, state, NULL, 0, &(struct lock){0});
    else if (kind == LOCK_RECORD_THREAD)
        thread_fields(fields, state, &(struct lock_thread){.thread = &(struct model_thread){0}});
    else if (kind == LOCK_RECORD_HOLD)
        hold_fields(fields, state, state->loaded_thread, &(struct lock_hold){0});
    else if (kind == LOCK_RECORD_SUSPENDED_WAIT)
        suspended_fields(fields, state->loaded_thread);
}
