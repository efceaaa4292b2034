// The stacks of open zones, and how they move between threads.
#include "runtime/shared/base/memory.h"
#include "tools/model/locks/locks.h"
#include "tools/model/zones/state.h"

struct zone_costs zone_costs_of_thread(const struct model *model, const struct model_thread *thread)
{
    return (struct zone_costs){thread->allocations, thread->allocated_bytes,
                               thread->wait_ns + locks_pending_wait_ns(model, thread), 0};
}

// While a track is suspended, only its suspended time runs.
ALWAYS_INLINE struct zone_costs running_totals(const struct model *model,
                                               const struct model_thread *thread)
{
    return thread ? zone_costs_of_thread(model, thread)
                  : (struct zone_costs){.suspended_ns = model->now};
}

inline struct zone_costs track_costs(const struct model *model, const struct track *track)
{
    return zone_costs_plus(track->offset, running_totals(model, track->thread));
}

static void move_track(const struct model *model, struct track *track, struct model_thread *thread)
{
    track->offset = zone_costs_minus(track_costs(model, track), running_totals(model, thread));
    if (track->thread) {
        track->last_tid = track->thread->tid;
        track->last_selected = track->thread->selected;
    }
    track->thread = thread;
}

struct thread_zones *thread_zones_create(struct zones *zones, struct model_thread *thread)
{
    struct thread_zones *state = memory_zeroed(1, sizeof *state);
    state->own.id = ++zones->track_count;
    state->own.process = thread->process;
    state->own.thread = thread;
    state->current = &state->own;
    thread->parts[PART_ZONES] = state;
    return state;
}

struct track *track_of_fiber(struct zones *zones, struct model_process *process, uint64_t fiber)
{
    struct track *track = map_get_pointer(&zones->fibers, fiber_key(process, fiber));
    if (track)
        return track;
    track = zones->spare ? zones->spare : memory_zeroed(1, sizeof *track);
    zones->spare = NULL;
    *track = (struct track){
        .id = ++zones->track_count, .fiber = fiber, .process = process, .slots = track->slots};
    map_put_pointer(&zones->fibers, fiber_key(process, fiber), track);
    return track;
}

void track_free(struct track *track)
{
    ARRAY_FOR_EACH (slot, &track->slots)
        buffer_free(&slot->text);
    ARRAY_FREE(&track->slots);
    if (track->fiber)
        free(track);
}

void track_release(struct zones *zones, struct track *track)
{
    if (!track->fiber || track->thread || track->depth)
        return;
    map_remove(&zones->fibers, fiber_key(track->process, track->fiber));
    if (zones->spare)
        track_free(zones->spare);
    zones->spare = track;
}

static void replace_current(struct zones *zones, struct model_thread *thread, struct track *track)
{
    struct thread_zones *state = thread_zones(zones, thread);
    thread_cut_slice(zones, thread);
    move_track(zones->model, state->current, NULL);
    move_track(zones->model, track, thread);
    state->current = track;
    track_publish(zones, track);
}

void track_switch(struct zones *zones, struct model_thread *thread, struct track *track)
{
    struct track *previous = thread_zones(zones, thread)->current;
    if (previous == track)
        return;
    // A fiber runs on one thread at a time, even where the other has not said that it left.
    if (track->thread)
        replace_current(zones, track->thread, &thread_zones(zones, track->thread)->own);
    replace_current(zones, thread, track);
    track_release(zones, previous);
}

void tracks_for_each(const struct zones *zones, void (*visit)(void *, struct track *),
                     void *context)
{
    MAP_FOR_EACH (entry, &zones->fibers)
        visit(context, (struct track *)(uintptr_t)entry->value);
    ARRAY_FOR_EACH (thread, &zones->model->threads) {
        struct thread_zones *state = (*thread)->parts[PART_ZONES];
        if (state)
            visit(context, &state->own);
    }
}

inline void track_publish(const struct zones *zones, const struct track *track)
{
    if (!track->thread)
        return;
    const struct zone_node *node = &zones->nodes.items[track_node(track)];
    track->thread->zone = node->location;
    track->thread->in_zone = node->passes_filter || !zones->model->filter.zone;
}

void thread_cut_slice(struct zones *zones, struct model_thread *thread)
{
    if (LIKELY(!zones->observes_slices) || !thread)
        return;
    const struct model *model = zones->model;
    struct thread_zones *state = thread_zones(zones, thread);
    uint64_t wait_ns = zone_costs_of_thread(model, thread).wait_ns;
    struct zone_slice slice = {
        .thread = thread,
        .name = zones->nodes.items[track_node(state->current)].name,
        .start = GREATER(state->slice_start, model->filter.from),
        .end = model->now,
    };
    slice.wait_ns = LESSER(wait_ns - state->wait_ns_at_slice_start, slice.end - slice.start);
    state->slice_start = model->now;
    state->wait_ns_at_slice_start = wait_ns;
    if (!state->current->depth || slice.end <= slice.start || !model_counts(model, thread))
        return;
    ARRAY_FOR_EACH (observer, &zones->observers)
        if (observer->slice)
            observer->slice(observer->context, &slice);
}

struct open_zone *track_push(struct zones *zones, struct track *track, uint32_t location)
{
    if (UNLIKELY(track->depth == ZONE_MAX_DEPTH)) {
        track->excess_depth++;
        return NULL;
    }
    thread_cut_slice(zones, track->thread);
    if (UNLIKELY(track->depth == track->slots.count))
        ARRAY_EXTEND(&track->slots, track->depth + 1);
    struct open_zone *zone = &track->slots.items[track->depth];
    // Member by member, which is much faster than clearing the whole of so large a struct.
    zone->node = zone_tree_child(zones, track_node(track), location);
    zone->color = zone->stack = 0;
    zone->has_value = zone->cut = false;
    zone->value = zone->nested_ns = zone->text.size = 0;
    zone->begin = zones->model->now;
    zone->costs_at_start = track_costs(zones->model, track);
    zone->nested_costs = (struct zone_costs){0};
    track->depth++;
    track_publish(zones, track);
    return zone;
}

static void count_instance(struct zones *zones, const struct zone_instance *instance)
{
    struct zone_node *node = &zones->nodes.items[instance->node];
    struct zone_totals *totals = &node->totals;
    uint64_t duration = instance->end - instance->start;
    totals->count++;
    totals->total_ns += duration;
    totals->self_ns += instance->self_ns;
    totals->costs = zone_costs_plus(totals->costs, instance->costs);
    totals->self_costs = zone_costs_plus(totals->self_costs, instance->self_costs);
    if (LIKELY(instance->whole)) {
        distribution_add(&node->durations, duration);
        return;
    }
    totals->longest_cut = GREATER(totals->longest_cut, duration);
    totals->abandoned += instance->ending == ZONE_ABANDONED;
    totals->unfinished +=
        instance->ending == ZONE_UNFINISHED && instance->end < zones->model->filter.to;
}

static void tell_observers(const struct zones *zones, const struct track *track,
                           const struct open_zone *zone, struct zone_instance instance)
{
    const struct zone_node *node = &zones->nodes.items[zone->node];
    // The thread on which a suspended fiber ran last may be long gone.
    struct model_thread departed;
    if (!track->thread)
        departed = (struct model_thread){.process = track->process, .tid = track->last_tid};
    instance.thread = track->thread ? track->thread : &departed;
    instance.fiber = track->fiber;
    instance.track = track->id;
    instance.location = node->location;
    instance.name = node->name;
    instance.depth = node->depth;
    instance.outermost = !zones->nodes.items[node->parent].passes_filter;
    instance.has_value = zone->has_value;
    instance.value = zone->value;
    instance.color = zone->color;
    instance.stack = zone->stack;
    instance.text = (struct text){(const char *)zone->text.bytes, zone->text.size};
    ARRAY_FOR_EACH (observer, &zones->observers)
        if (observer->ended)
            observer->ended(observer->context, &instance);
}

void track_pop(struct zones *zones, struct track *track, enum zone_ending ending)
{
    const struct model *model = zones->model;
    thread_cut_slice(zones, track->thread);
    const struct open_zone *zone = &track->slots.items[--track->depth];
    track_publish(zones, track);
    bool selected = track->thread ? track->thread->selected : track->last_selected;
    if (!model->in_window)
        return;

    struct zone_instance instance;
    instance.node = zone->node;
    instance.end = model->now;
    instance.start = LESSER(GREATER(zone->begin, model->filter.from), instance.end);
    instance.ending = ending;
    instance.whole = ending == ZONE_ENDED && !zone->cut;
    instance.costs = zone_costs_since(track_costs(model, track), zone->costs_at_start);
    instance.self_ns = instance.end - instance.start - zone->nested_ns;
    instance.self_costs = zone_costs_since(instance.costs, zone->nested_costs);

    struct open_zone *outer = track_innermost(track);
    if (outer) {
        outer->nested_ns += instance.end - instance.start;
        outer->nested_costs = zone_costs_plus(outer->nested_costs, instance.costs);
    }
    if (!selected || !zones->nodes.items[zone->node].passes_filter)
        return;
    count_instance(zones, &instance);
    if (zones->observers.count)
        tell_observers(zones, track, zone, instance);
}
