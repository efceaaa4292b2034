// The zones part's events and life cycle.
#include "runtime/shared/base/memory.h"
#include "tools/model/zones/state.h"

static void on_begin(void *state, struct model_thread *thread, const struct event *event)
{
    struct zones *zones = state;
    struct track *track = thread_zones(zones, thread)->current;
    if (!track_push(zones, track, (uint32_t)event->zone_begin.location))
        zones->too_deep += model_counts(zones->model, thread);
}

// Of the innermost open zone of this location; 0 for none. Location 0 stands for any.
static uint32_t depth_of(const struct zones *zones, const struct track *track, uint64_t location)
{
    uint32_t depth = track->depth;
    while (depth && location &&
           zones->nodes.items[track->slots.items[depth - 1].node].location != location)
        depth--;
    return depth;
}

static void on_end(void *state, struct model_thread *thread, const struct event *event)
{
    struct zones *zones = state;
    struct track *track = thread_zones(zones, thread)->current;
    uint64_t location = event->zone_end.location;
    if (UNLIKELY(track->excess_depth)) {
        track->excess_depth--;
        return;
    }
    uint32_t depth = depth_of(zones, track, location);
    if (UNLIKELY(!depth)) {
        if (model_counts(zones->model, thread))
            map_put(&zones->stray_ends, location, map_get(&zones->stray_ends, location) + 1);
        return;
    }
    while (UNLIKELY(track->depth > depth))
        track_pop(zones, track, ZONE_ABANDONED);
    track_pop(zones, track, ZONE_ENDED);
}

static void append_text(struct buffer *texts, struct text text)
{
    if (texts->size && texts->size < ZONE_MAX_TEXT_BYTES)
        buffer_append(texts, "\n", 1);
    buffer_append(texts, text.bytes, LESSER(text.length, ZONE_MAX_TEXT_BYTES - texts->size));
}

static void on_description(void *state, struct model_thread *thread, const struct event *event)
{
    struct zones *zones = state;
    struct track *track = thread_zones(zones, thread)->current;
    struct open_zone *zone = track_innermost(track);
    if (!zone || track->excess_depth)
        return;
    switch (event->type) {
    case EVENT_ZONE_STACK:
        zone->stack = (uint32_t)event->zone_stack.stack;
        break;
    case EVENT_ZONE_TEXT:
        append_text(&zone->text, *event->zone_text.text);
        break;
    case EVENT_ZONE_VALUE:
        zone->value = event->zone_value.value;
        zone->has_value = true;
        break;
    case EVENT_ZONE_COLOR:
        zone->color = (uint32_t)event->zone_color.color;
        break;
    default:
        zone->node = zone_tree_rename(zones, zone->node, (uint32_t)event->zone_name.name);
        track_publish(zones, track);
    }
}

static void leave_fiber(struct zones *zones, struct model_thread *thread)
{
    track_switch(zones, thread, &thread_zones(zones, thread)->own);
}

static void on_fiber_switch(void *state, struct model_thread *thread, const struct event *event)
{
    if (event->type == EVENT_FIBER_ENTER && event->fiber_enter.fiber)
        track_switch(state, thread,
                     track_of_fiber(state, thread->process, event->fiber_enter.fiber));
    else
        leave_fiber(state, thread);
}

static void close_track(void *state, struct track *track)
{
    track->excess_depth = 0;
    while (track->depth)
        track_pop(state, track, ZONE_UNFINISHED);
}

static void end_fiber(struct zones *zones, struct track *track)
{
    close_track(zones, track);
    if (track->thread)
        leave_fiber(zones, track->thread);
    else
        track_release(zones, track);
}

static void on_fiber_end(void *state, struct model_thread *thread, const struct event *event)
{
    struct zones *zones = state;
    uint64_t key = fiber_key(thread->process, event->fiber_end.fiber);
    struct track *track = map_get_pointer(&zones->fibers, key);
    if (track)
        end_fiber(zones, track);
}

static void end_thread(struct zones *zones, struct model_thread *thread)
{
    if (!thread->parts[PART_ZONES])
        return;
    leave_fiber(zones, thread);
    close_track(zones, &thread_zones(zones, thread)->own);
}

static void on_thread_end(void *state, struct model_thread *thread, const struct event *event)
{
    (void)event;
    end_thread(state, thread);
}

static void end_process(void *state, struct model_process *process)
{
    struct zones *zones = state;
    ARRAY(struct track *) fibers = {0};
    MAP_FOR_EACH (entry, &zones->fibers) {
        struct track *track = (struct track *)(uintptr_t)entry->value;
        if (track->process == process)
            *ARRAY_ADD(&fibers) = track;
    }
    ARRAY_FOR_EACH (track, &fibers)
        end_fiber(zones, *track);
    ARRAY_FREE(&fibers);
    ARRAY_FOR_EACH (thread, &zones->model->threads)
        if ((*thread)->process == process)
            end_thread(zones, *thread);
}

static void restart_track(void *state, struct track *track)
{
    const struct zones *zones = state;
    uint64_t from = zones->model->filter.from;
    struct zone_costs costs = track_costs(zones->model, track);
    for (uint32_t depth = 0; depth < track->depth; depth++) {
        struct open_zone *zone = &track->slots.items[depth];
        if (zone->begin >= from)
            break;
        zone->cut = true;
        zone->nested_ns = 0;
        zone->nested_costs = (struct zone_costs){0};
        zone->costs_at_start = costs;
    }
}

static void open_window(void *state)
{
    tracks_for_each(state, restart_track, state);
}

static void finish(void *state)
{
    tracks_for_each(state, close_track, state);
}

static void forget_thread(void *state, struct model_thread *thread)
{
    struct thread_zones *own = thread->parts[PART_ZONES];
    if (!own)
        return;
    // The model may be on its way out, and its observers gone already.
    struct zones *zones = state;
    bool observes_slices = zones->observes_slices;
    zones->observes_slices = false;
    leave_fiber(zones, thread);
    zones->observes_slices = observes_slices;
    track_free(&own->own);
    free(own);
    thread->parts[PART_ZONES] = NULL;
}

static void *create(struct model *model)
{
    struct zones *zones = memory_zeroed(1, sizeof *zones);
    zones->model = model;
    ARRAY_EXTEND(&zones->nodes, 1);
    ARRAY_EXTEND(&zones->loaded_nodes, 1);
    model_subscribe(model, EVENT_ZONE_BEGIN, on_begin, zones);
    model_subscribe(model, EVENT_ZONE_END, on_end, zones);
    for (enum event_type type = EVENT_ZONE_STACK; type <= EVENT_ZONE_NAME; type++)
        model_subscribe(model, type, on_description, zones);
    model_subscribe(model, EVENT_FIBER_ENTER, on_fiber_switch, zones);
    model_subscribe(model, EVENT_FIBER_LEAVE, on_fiber_switch, zones);
    model_subscribe(model, EVENT_FIBER_END, on_fiber_end, zones);
    model_subscribe(model, EVENT_THREAD_END, on_thread_end, zones);
    return zones;
}

static void destroy(void *state)
{
    struct zones *zones = state;
    MAP_FOR_EACH (entry, &zones->fibers)
        track_free((struct track *)(uintptr_t)entry->value);
    if (zones->spare)
        track_free(zones->spare);
    ARRAY_FOR_EACH (node, &zones->nodes)
        distribution_free(&node->durations);
    ARRAY_FREE(&zones->nodes);
    ARRAY_FREE(&zones->observers);
    ARRAY_FREE(&zones->loaded_nodes);
    map_free(&zones->child_by_location);
    map_free(&zones->renamed);
    map_free(&zones->fibers);
    map_free(&zones->stray_ends);
    free(zones);
}

const struct model_part zones_part = {
    .id = PART_ZONES,
    .create = create,
    .destroy = destroy,
    .open_window = open_window,
    .end_process = end_process,
    .forget_thread = forget_thread,
    .finish = finish,
    .save = zones_save,
    .load = zones_load,
};

void zones_observe(struct zones *zones, const struct zone_observer *observer)
{
    *ARRAY_ADD(&zones->observers) = *observer;
    zones->observes_slices |= observer->slice != NULL;
}

void zones_cut_slices(struct zones *zones, const struct model_process *process)
{
    ARRAY_FOR_EACH (thread, &zones->model->threads)
        if ((*thread)->process == process && zones_current_node(*thread))
            thread_cut_slice(zones, *thread);
}

uint32_t zones_current_node(const struct model_thread *thread)
{
    const struct thread_zones *state = thread->parts[PART_ZONES];
    return state ? track_node(state->current) : 0;
}

uint64_t zones_current_track(const struct model_thread *thread)
{
    const struct thread_zones *state = thread->parts[PART_ZONES];
    return state && state->current->depth ? state->current->id : 0;
}

struct open_zone_visit {
    const struct zones *zones;
    void (*visit)(void *context, const struct open_zone_view *zone);
    void *context;
};

static void visit_track(void *context, struct track *track)
{
    const struct open_zone_visit *visit = context;
    for (uint32_t depth = 0; depth < track->depth; depth++) {
        const struct open_zone *zone = &track->slots.items[depth];
        struct open_zone_view view = {
            .process = track->process->id,
            .tid = track->thread ? track->thread->tid : track->last_tid,
            .fiber = track->fiber,
            .name = visit->zones->nodes.items[zone->node].name,
            .depth = depth + 1,
            .start = zone->begin,
        };
        visit->visit(visit->context, &view);
    }
}

void zones_for_each_open(const struct zones *zones,
                         void (*visit)(void *context, const struct open_zone_view *zone),
                         void *context)
{
    tracks_for_each(zones, visit_track, &(struct open_zone_visit){zones, visit, context});
}

const struct map *zones_stray_ends(const struct zones *zones)
{
    return &zones->stray_ends;
}

uint64_t zones_too_deep(const struct zones *zones)
{
    return zones->too_deep;
}
