// The zones part in a checkpoint.
#include "tools/model/locks/locks.h"
#include "tools/model/record_fields.h"
#include "tools/model/zones/state.h"

enum record_tag { RECORD_NODE = 1, RECORD_TRACK = 2, RECORD_STRAY_ENDS = 3, RECORD_TOO_DEEP = 4 };

// Leaves out an open wait, since the locks part may be loaded before this part, after it, or never.
void zone_start_fields(struct fields *fields, struct zone_costs *at_start, struct zone_costs now,
                       const struct model_thread *thread)
{
    now.wait_ns -= thread ? locks_pending_wait_ns(fields->model, thread) : 0;
    struct zone_costs so_far = zone_costs_minus(now, *at_start);
    FIELDS_WORDS(fields, &so_far);
    *at_start = zone_costs_minus(now, so_far);
}

static void node_fields(struct fields *fields, struct zones *zones, struct zone_node *node)
{
    FIELDS_CHECKED(fields, node->parent, zones->loaded_nodes.count - 1);
    fields_id(fields, &node->location, FIELD_LOCATION);
    fields_id(fields, &node->name, FIELD_NAME);
    FIELDS_WORDS(fields, &node->totals);
    fields_distribution(fields, &node->durations);
}

static void load_node(struct zones *zones, struct fields *fields)
{
    struct zone_node saved = {0};
    node_fields(fields, zones, &saved);
    uint32_t parent = zones->loaded_nodes.items[saved.parent];
    if (fields_require(fields, zones->nodes.items[parent].depth < ZONE_MAX_DEPTH)) {
        uint32_t id =
            zone_tree_rename(zones, zone_tree_child(zones, parent, saved.location), saved.name);
        *ARRAY_ADD(&zones->loaded_nodes) = id;
        if (fields_keep_totals(fields)) {
            zone_totals_add(&zones->nodes.items[id].totals, &saved.totals);
            distribution_merge(&zones->nodes.items[id].durations, &saved.durations);
        }
    }
    distribution_free(&saved.durations);
}

// NULL where the track is full.
static struct open_zone *reopen_zone(struct zones *zones, struct track *track, uint32_t location,
                                     uint32_t name)
{
    struct open_zone *zone = track_push(zones, track, location);
    if (!zone)
        return NULL;
    zone->node = zone_tree_rename(zones, zone->node, name);
    track_publish(zones, track);
    return zone;
}

static void open_zone_fields(struct fields *fields, struct zones *zones, struct track *track,
                             struct open_zone *zone)
{
    uint32_t location = zones->nodes.items[zone->node].location;
    uint32_t name = zones->nodes.items[zone->node].name;
    fields_id(fields, &location, FIELD_LOCATION);
    fields_id(fields, &name, FIELD_NAME);
    if (fields->in)
        zone = reopen_zone(zones, track, location, name);
    if (!fields_require(fields, zone))
        return;
    fields_id(fields, &zone->stack, FIELD_STACK);
    FIELDS_NUMBER(fields, zone->color);
    FIELDS_NUMBER(fields, zone->has_value);
    FIELDS_NUMBER(fields, zone->value);
    FIELDS_NUMBER(fields, zone->begin);
    FIELDS_NUMBER(fields, zone->nested_ns);
    zone_start_fields(fields, &zone->costs_at_start, track_costs(zones->model, track),
                      track->thread);
    FIELDS_WORDS(fields, &zone->nested_costs);
    struct text text =
        fields_text(fields, (struct text){(const char *)zone->text.bytes, zone->text.size});
    if (fields->in)
        buffer_append(&zone->text, text.bytes, LESSER(text.length, ZONE_MAX_TEXT_BYTES));
}

static struct track *restore_track(struct zones *zones, struct model_process *process, uint32_t tid,
                                   uint64_t fiber, bool running)
{
    struct model *model = zones->model;
    if (!fiber)
        return &thread_zones(zones, model_thread(model, process->id, tid))->own;
    struct track *track = track_of_fiber(zones, process, fiber);
    if (running)
        track_switch(zones, model_thread(model, process->id, tid), track);
    track->last_tid = tid;
    track->last_selected = process->selected && !model->filter.thread;
    return track;
}

static void track_fields(struct fields *fields, struct zones *zones, struct track *track)
{
    struct model_process *process = fields_process(fields, track->process);
    uint32_t tid = fields_number(fields, track->thread ? track->thread->tid : track->last_tid);
    uint64_t fiber = fields_number(fields, track->fiber);
    bool running = fields_number(fields, track->thread != NULL);
    if (fields->in)
        track = restore_track(zones, process, tid, fiber, running);
    FIELDS_NUMBER(fields, track->excess_depth);
    uint64_t count = fields_number(fields, track->depth);
    for (uint64_t depth = 0; depth < count && !fields_have_failed(fields); depth++)
        open_zone_fields(fields, zones, track,
                         fields->in ? &(struct open_zone){0} : &track->slots.items[depth]);
}

static void save_track(void *context, struct track *track)
{
    struct zones *zones = context;
    if (track->depth || track->fiber)
        RECORD_SAVE(zones->model, RECORD_TRACK, track_fields, zones, track);
}

static void stray_ends_fields(struct fields *fields, struct zones *zones, uint32_t location,
                              uint64_t count)
{
    fields_id(fields, &location, FIELD_LOCATION);
    FIELDS_TOTAL(fields, count);
    if (fields->in && count)
        map_put(&zones->stray_ends, location, count);
}

static void too_deep_fields(struct fields *fields, struct zones *zones)
{
    FIELDS_TOTAL(fields, zones->too_deep);
}

void zones_save(void *state)
{
    struct zones *zones = state;
    for (size_t id = 1; id < zones->nodes.count; id++)
        RECORD_SAVE(zones->model, RECORD_NODE, node_fields, zones, &zones->nodes.items[id]);
    tracks_for_each(zones, save_track, zones);
    MAP_FOR_EACH (entry, &zones->stray_ends)
        RECORD_SAVE(zones->model, RECORD_STRAY_ENDS, stray_ends_fields, zones, entry->key,
                    entry->value);
    RECORD_SAVE(zones->model, RECORD_TOO_DEEP, too_deep_fields, zones);
}

void zones_load(void *state, struct cursor *record)
{
    struct zones *zones = state;
    struct fields fields = {.model = zones->model, .in = record};
    uint64_t tag = cursor_number(record);
    if (tag == RECORD_NODE)
        load_node(zones, &fields);
    else if (tag == RECORD_TRACK)
        track_fields(&fields, zones, &(struct track){0});
    else if (tag == RECORD_STRAY_ENDS)
        stray_ends_fields(&fields, zones, 0, 0);
    else if (tag == RECORD_TOO_DEEP)
        too_deep_fields(&fields, zones);
}
