// Reads the locks part's checkpoint, which may hold any bytes. Under a filter that its totals
// cannot pass, it keeps only what is open, and counts time from the checkpoint on.
#include "runtime/base/memory.h"
#include "tools/model/locks/checkpoint.h"
#include "tools/model/locks/order.h"
#include "tools/model/words.h"

struct loader {
    struct lock_state *state;
    struct cursor *record;
    bool keeps_totals;
};

static uint64_t get(const struct loader *loader)
{
    return cursor_number(loader->record);
}

static uint64_t get_at_most(const struct loader *loader, uint64_t most)
{
    uint64_t number = get(loader);
    loader->record->failed |= number > most;
    return LESSER(number, most);
}

static uint64_t get_total(const struct loader *loader)
{
    uint64_t number = get(loader);
    return loader->keeps_totals ? number : 0;
}

static uint64_t get_time(const struct loader *loader)
{
    return get_at_most(loader, loader->state->model->now);
}

static uint32_t get_id(const struct loader *loader, enum field_kind kind)
{
    return model_load_id(loader->state->model, loader->record, kind);
}

static struct lock_group *get_group(const struct loader *loader)
{
    uint64_t position = get_at_most(loader, loader->state->public.groups.count);
    return position ? loader->state->public.groups.items[position - 1] : NULL;
}

static struct lock_site *get_site(const struct loader *loader)
{
    uint64_t position = get_at_most(loader, loader->state->public.sites.count);
    return position ? loader->state->public.sites.items[position - 1] : NULL;
}

// NULL for a lock that has never been used.
static struct lock *get_used_lock(const struct loader *loader)
{
    struct lock *lock = map_get_pointer(&loader->state->loaded_locks, get(loader));
    return lock && lock->group ? lock : NULL;
}

static struct model_process *get_process(const struct loader *loader)
{
    return model_process(loader->state->model, (uint32_t)get(loader));
}

static bool require(const struct loader *loader, bool condition)
{
    loader->record->failed |= !condition;
    return !loader->record->failed;
}

static void load_totals(const struct loader *loader)
{
    struct lock_state *state = loader->state;
    state->serials = (uint32_t)get(loader);
    state->public.order_is_partial = get_total(loader);
    state->public.unmatched_releases = get(loader);
    state->public.foreign_releases = get(loader);
    state->public.overtaken_holds = get(loader);
    if (!loader->keeps_totals)
        state->floor = GREATER(state->model->filter.from, state->model->checkpoint_time);
}

static void load_group(const struct loader *loader)
{
    static const enum field_kind id_kinds[] = {FIELD_NAME, FIELD_MODULE, FIELD_STACK, FIELD_STACK};
    struct lock_origin origin = {.kind = get_at_most(loader, LOCK_FIRST_USE)};
    origin.id = get_id(loader, id_kinds[origin.kind]);
    origin.offset = get(loader);
    origin.first_use = get_id(loader, FIELD_STACK);
    origin.is_coarse = get(loader);
    origin.lock_kind = (unsigned)get_at_most(loader, LOCK_KIND_CUSTOM);
    struct lock_group *group = lock_group_create(loader->state, origin);
    group->instances = get(loader);
    group->is_spread = get(loader);
    group->handoff_ns = get_total(loader);
    if (loader->keeps_totals) {
        distribution_load(&group->waits, loader->record);
        distribution_load(&group->holds, loader->record);
    }
}

static void load_site(const struct loader *loader)
{
    struct lock_group *group = get_group(loader);
    uint32_t stack = get_id(loader, FIELD_STACK), location = get_id(loader, FIELD_LOCATION);
    if (!require(loader, group))
        return;
    struct lock_site *site = lock_site_create(loader->state, group, stack, location);
    site->allocation_stack = get_id(loader, FIELD_STACK);
    site->allocation_votes = get_total(loader);
    if (loader->keeps_totals)
        WORDS_LOAD(loader->record, &site->counts);
}

static void load_stall(const struct loader *loader)
{
    struct lock_site *holder = get_site(loader), *inner = get_site(loader);
    struct lock_site *root = get_site(loader);
    if (!require(loader, holder && inner) || !loader->keeps_totals)
        return;
    struct lock_stall *stall = lock_stall_of(loader->state, holder, inner, root);
    stall->count = get(loader);
    stall->stalled_ns = get(loader);
    stall->blocked_ns = get(loader);
}

static void load_link(const struct loader *loader, struct lock_link *link)
{
    link->group = get_group(loader);
    link->address = get(loader);
    link->tid = (uint32_t)get(loader);
    link->held_stack = get_id(loader, FIELD_STACK);
    link->wanted_stack = get_id(loader, FIELD_STACK);
    link->since = get_time(loader);
    struct text name = cursor_text(loader->record);
    if (require(loader, link->group) && name.length)
        link->thread_name = memory_copy_text(name.bytes, name.length);
}

static void load_cycle(const struct loader *loader, bool is_deadlock)
{
    enum { LEAST_LINK_BYTES = 7 };
    struct lock_state *state = loader->state;
    struct lock_cycle cycle = {.pid = (uint32_t)get(loader)};
    cycle.length = get_at_most(loader, (size_t)(loader->record->end - loader->record->next) /
                                           LEAST_LINK_BYTES);
    if (!require(loader, cycle.length) || !loader->keeps_totals)
        return;
    cycle.links = memory_zeroed(cycle.length, sizeof *cycle.links);
    for (size_t index = 0; index < cycle.length; index++)
        load_link(loader, &cycle.links[index]);
    if (loader->record->failed) {
        lock_cycle_free(&cycle);
    } else if (is_deadlock) {
        *ARRAY_ADD(&state->public.deadlocks) = cycle;
    } else {
        *ARRAY_ADD(&state->public.order_cycles) = cycle;
        if (state->order)
            lock_order_explain(state->order, &cycle);
    }
}

static void load_region(const struct loader *loader)
{
    struct lock_state *state = loader->state;
    struct lock_process *process = lock_process_of(get_process(loader));
    uint32_t serial = (uint32_t)get(loader);
    if (!require(loader, process->regions.count < LOCK_REGION_LIMIT))
        return;
    struct lock_region *region = map_get_pointer(&state->loaded_regions, serial);
    if (!region) {
        region = memory_zeroed(1, sizeof *region);
        region->serial = serial;
        region->start = get(loader);
        region->end = get(loader);
        region->stack = get_id(loader, FIELD_STACK);
        map_put_pointer(&state->loaded_regions, serial, region);
    }
    lock_region_attach(state, process, region);
}

static void load_contention(const struct loader *loader, struct lock_contention *contention)
{
    contention->last_holder = get_site(loader);
    contention->accrued_at = get_time(loader);
    contention->generation = get(loader);
    contention->late_releases = get(loader);
    contention->late_release_deadline = get(loader);
    contention->owner = get(loader);
    contention->last_acquirer = get(loader);
    contention->was_released = get(loader);
    contention->unclaimed_owner = get(loader);
    contention->waited = get_total(loader);
    contention->uncharged = get_total(loader);
    contention->share = get_total(loader);
    contention->unclaimed = get_total(loader);
    contention->doubtful = get_total(loader);
}

static void load_lock(const struct loader *loader)
{
    struct lock_state *state = loader->state;
    struct lock_process *process = lock_process_of(get_process(loader));
    struct lock_region *region = map_get_pointer(&state->loaded_regions, get(loader));
    struct lock_table *table = region ? &region->table : &process->table;
    struct lock contents = {.address = get(loader)};
    contents.serial = (uint32_t)get(loader);
    contents.name = get_id(loader, FIELD_NAME);
    contents.flags = (uint32_t)get(loader);
    contents.container = get(loader);
    contents.group = get_group(loader);
    contents.flags |= contents.group ? 0 : LOCK_NEEDS_GROUP;
    if (!require(loader, !map_get(&table->locks, contents.address)))
        return;
    struct lock *lock = lock_insert(table, &contents);
    map_put_pointer(&state->loaded_locks, lock->serial, lock);
    process->has_names |= lock->name != 0;
    if (get(loader) && require(loader, lock->group))
        load_contention(loader, lock_contention_of(lock));
}

static void load_wait(const struct loader *loader, struct lock_thread *self)
{
    struct lock_wait *wait = &self->wait;
    wait->site = get_site(loader);
    struct lock *lock = get_used_lock(loader);
    wait->start = get_time(loader);
    wait->generation = get(loader);
    wait->owner = (uint32_t)get(loader);
    wait->flags = (uint8_t)get(loader);
    wait->is_tentative = get(loader);
    wait->counted = !wait->is_tentative && lock_selects(self->thread);
    if (wait->site && require(loader, lock))
        lock_wait_link(self, lock);
}

static void load_thread(const struct loader *loader)
{
    struct lock_state *state = loader->state;
    struct model_thread gone = {.process = get_process(loader)};
    gone.tid = (uint32_t)get(loader);
    bool is_gone = get(loader);
    gone.end_time = get_time(loader);
    gone.allocations = get(loader);
    gone.allocated_bytes = get(loader);
    gone.selected = gone.process->selected && !state->model->filter.thread;
    gone.in_zone = !state->model->filter.zone;
    struct lock_thread *self =
        is_gone ? lock_orphan_create(&gone)
                : lock_thread_of(model_thread(state->model, gone.process->id, gone.tid));
    state->loaded_thread = self;
    if (!require(loader, !self->wait.lock))
        return;
    self->condition.site = get_site(loader);
    self->condition.address = get(loader);
    self->condition.start = get_time(loader);
    self->condition.counted = lock_selects(self->thread);
    load_wait(loader, self);
}

static void load_hold(const struct loader *loader)
{
    struct lock_thread *self = loader->state->loaded_thread;
    struct lock *lock = get_used_lock(loader);
    struct lock_site *site = get_site(loader);
    if (!require(loader, self && lock && site))
        return;
    struct lock_hold *hold = lock_hold_link(loader->state, self, lock, get(loader));
    hold->site = site;
    hold->counted = lock_selects(self->thread);
    hold->start = get_time(loader);
    hold->depth = (uint32_t)get(loader);
    hold->zone = get_id(loader, FIELD_LOCATION);
    hold->share = get_total(loader);
    hold->allocations = get(loader);
    hold->allocated_bytes = get(loader);
    hold->waited_at_stall = get_total(loader);
    if (!loader->keeps_totals) {
        hold->allocations = self->thread->allocations;
        hold->allocated_bytes = self->thread->allocated_bytes;
    }
}

static void load_node(const struct loader *loader)
{
    struct lock_state *state = loader->state;
    struct order_node node = {.serial = (uint32_t)get(loader)};
    node.group = get_group(loader);
    node.address = get(loader);
    node.pid = (uint32_t)get(loader);
    node.end_time = get(loader);
    node.lock = map_get_pointer(&state->loaded_locks, node.serial);
    if (require(loader, node.group && !map_get(&state->loaded_nodes, node.serial)))
        map_put_pointer(&state->loaded_nodes, node.serial, lock_order_node(state->order, &node));
}

static struct order_witness get_witness(const struct loader *loader)
{
    struct order_witness witness = {.time = get_time(loader)};
    witness.held_stack = get_id(loader, FIELD_STACK);
    witness.wanted_stack = get_id(loader, FIELD_STACK);
    witness.held_shared = get(loader);
    witness.wanted_shared = get(loader);
    witness.thread_count = (uint8_t)get_at_most(loader, ORDER_THREAD_LIMIT + 1);
    witness.held_count = (uint8_t)get_at_most(loader, ORDER_HELD_LIMIT);
    for (unsigned thread = 0; thread < ORDER_THREAD_LIMIT; thread++)
        witness.threads[thread] = (uint32_t)get(loader);
    for (unsigned held = 0; held < witness.held_count; held++)
        witness.held[held] = (uint32_t)get(loader);
    return witness;
}

static void load_edge(const struct loader *loader)
{
    struct lock_state *state = loader->state;
    struct order_node *from = map_get_pointer(&state->loaded_nodes, get(loader));
    struct order_node *to = map_get_pointer(&state->loaded_nodes, get(loader));
    uint64_t count = get_at_most(loader, ORDER_WITNESS_LIMIT);
    if (!require(loader, from && to && from != to))
        return;
    struct order_edge *edge = lock_order_edge(state->order, from, to);
    for (; edge && count; count--) {
        struct order_witness witness = get_witness(loader);
        lock_order_add_witness(edge, &witness);
    }
}

static void load_order_cycle(const struct loader *loader)
{
    load_cycle(loader, false);
}

static void load_deadlock(const struct loader *loader)
{
    load_cycle(loader, true);
}

void lock_load(void *part, struct cursor *record)
{
    static void (*const loaders[])(const struct loader *) = {
        [LOCK_RECORD_TOTALS] = load_totals,
        [LOCK_RECORD_GROUP] = load_group,
        [LOCK_RECORD_SITE] = load_site,
        [LOCK_RECORD_STALL] = load_stall,
        [LOCK_RECORD_ORDER_CYCLE] = load_order_cycle,
        [LOCK_RECORD_DEADLOCK] = load_deadlock,
        [LOCK_RECORD_REGION] = load_region,
        [LOCK_RECORD_LOCK] = load_lock,
        [LOCK_RECORD_THREAD] = load_thread,
        [LOCK_RECORD_HOLD] = load_hold,
        [LOCK_RECORD_NODE] = load_node,
        [LOCK_RECORD_EDGE] = load_edge,
    };
    struct lock_state *state = part;
    struct loader loader = {state, record, model_checkpoint_counts(state->model)};
    uint64_t kind = get(&loader);
    bool is_order = kind == LOCK_RECORD_NODE || kind == LOCK_RECORD_EDGE;
    if (kind != LOCK_RECORD_HOLD)
        state->loaded_thread = NULL;
    if (is_order && !(state->order && loader.keeps_totals))
        return;
    if (kind < COUNT_OF(loaders) && loaders[kind])
        loaders[kind](&loader);
}
