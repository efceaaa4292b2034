// The zones part in a checkpoint. The layout of each record is part of the trace format.
#include "tools/model/locks/locks.h"
#include "tools/model/words.h"
#include "tools/model/zones/state.h"

enum record_tag { RECORD_NODE = 1, RECORD_TRACK = 2, RECORD_STRAY_ENDS = 3, RECORD_TOO_DEEP = 4 };

struct saving {
    struct zones *zones;
    struct buffer record;
};

// Leaves out an open wait, since the locks part may be loaded before this part, after it, or never.
static struct zone_costs settled_costs(const struct model *model, const struct track *track)
{
    struct zone_costs costs = track_costs(model, track);
    costs.wait_ns -= track->thread ? locks_pending_wait_ns(model, track->thread) : 0;
    return costs;
}

static void save_node(struct buffer *record, const struct zone_node *node)
{
    NUMBERS_SAVE(record, RECORD_NODE, node->parent, node->location, node->name);
    WORDS_SAVE(record, &node->totals);
    distribution_save(&node->durations, record);
}

static void load_node(struct zones *zones, struct cursor *record)
{
    uint64_t saved_parent = cursor_number(record);
    uint32_t location = model_load_id(zones->model, record, FIELD_LOCATION);
    uint32_t name = model_load_id(zones->model, record, FIELD_NAME);
    struct zone_totals totals;
    WORDS_LOAD(record, &totals);
    record->failed |= saved_parent >= zones->loaded_nodes.count;
    uint32_t parent = record->failed ? 0 : zones->loaded_nodes.items[saved_parent];
    record->failed |= zones->nodes.items[parent].depth >= ZONE_MAX_DEPTH;
    if (record->failed)
        return;
    uint32_t id = zone_tree_rename(zones, zone_tree_child(zones, parent, location), name);
    *ARRAY_ADD(&zones->loaded_nodes) = id;
    struct zone_node *node = &zones->nodes.items[id];
    if (!model_checkpoint_counts(zones->model))
        return;
    zone_totals_add(&node->totals, &totals);
    distribution_load(&node->durations, record);
}

static void save_open_zone(struct saving *saving, const struct open_zone *zone,
                           struct zone_costs costs_now)
{
    struct buffer *record = &saving->record;
    const struct zone_node *node = &saving->zones->nodes.items[zone->node];
    struct zone_costs costs_so_far = zone_costs_minus(costs_now, zone->costs_at_start);
    NUMBERS_SAVE(record, node->location, node->name, zone->stack, zone->color, zone->has_value,
                 zone->value, zone->begin, zone->nested_ns);
    WORDS_SAVE(record, &costs_so_far);
    WORDS_SAVE(record, &zone->nested_costs);
    buffer_put_text(record, (struct text){(const char *)zone->text.bytes, zone->text.size});
}

static void load_open_zone(struct zones *zones, struct track *track, struct cursor *record)
{
    const struct model *model = zones->model;
    struct open_zone *zone = track_push(zones, track, model_load_id(model, record, FIELD_LOCATION));
    if (!zone) {
        record->failed = true;
        return;
    }
    zone->node = zone_tree_rename(zones, zone->node, model_load_id(model, record, FIELD_NAME));
    zone->stack = model_load_id(model, record, FIELD_STACK);
    zone->color = (uint32_t)cursor_number(record);
    zone->has_value = cursor_number(record);
    zone->value = cursor_number(record);
    zone->begin = cursor_number(record);
    zone->nested_ns = cursor_number(record);
    struct zone_costs costs_so_far;
    WORDS_LOAD(record, &costs_so_far);
    zone->costs_at_start = zone_costs_minus(settled_costs(model, track), costs_so_far);
    WORDS_LOAD(record, &zone->nested_costs);
    struct text text = cursor_text(record);
    buffer_append(&zone->text, text.bytes, LESSER(text.length, ZONE_MAX_TEXT_BYTES));
    track_publish(zones, track);
}

static void save_track(void *context, struct track *track)
{
    struct saving *saving = context;
    struct buffer *record = &saving->record;
    if (!track->depth && !track->fiber)
        return;
    record->size = 0;
    NUMBERS_SAVE(record, RECORD_TRACK, track->process->id,
                 track->thread ? track->thread->tid : track->last_tid, track->fiber,
                 track->thread != NULL, track->excess_depth, track->depth);
    struct zone_costs costs_now = settled_costs(saving->zones->model, track);
    for (uint32_t depth = 0; depth < track->depth; depth++)
        save_open_zone(saving, &track->slots.items[depth], costs_now);
    model_save_record(saving->zones->model, record);
}

static struct track *load_track_place(struct zones *zones, struct cursor *record)
{
    struct model *model = zones->model;
    struct model_process *process = model_process(model, (uint32_t)cursor_number(record));
    uint32_t tid = (uint32_t)cursor_number(record);
    uint64_t fiber = cursor_number(record);
    bool running = cursor_number(record);
    if (!fiber)
        return &thread_zones(zones, model_thread(model, process->id, tid))->own;
    struct track *track = track_of_fiber(zones, process, fiber);
    if (running)
        track_switch(zones, model_thread(model, process->id, tid), track);
    track->last_tid = tid;
    track->last_selected = process->selected && !model->filter.thread;
    return track;
}

static void load_track(struct zones *zones, struct cursor *record)
{
    struct track *track = load_track_place(zones, record);
    track->excess_depth = cursor_number(record);
    for (uint64_t depth = cursor_number(record); depth > 0 && !record->failed; depth--)
        load_open_zone(zones, track, record);
}

static void save_count(struct saving *saving, enum record_tag tag, uint64_t location,
                       uint64_t count)
{
    saving->record.size = 0;
    NUMBERS_SAVE(&saving->record, tag, location, count);
    model_save_record(saving->zones->model, &saving->record);
}

static void load_count(struct zones *zones, enum record_tag tag, struct cursor *record)
{
    uint32_t location = model_load_id(zones->model, record, FIELD_LOCATION);
    uint64_t count = cursor_number(record);
    if (!count || !model_checkpoint_counts(zones->model))
        return;
    if (tag == RECORD_TOO_DEEP)
        zones->too_deep = count;
    else
        map_put(&zones->stray_ends, location, count);
}

void zones_save(void *state)
{
    struct zones *zones = state;
    struct saving saving = {.zones = zones};
    for (size_t id = 1; id < zones->nodes.count; id++) {
        saving.record.size = 0;
        save_node(&saving.record, &zones->nodes.items[id]);
        model_save_record(zones->model, &saving.record);
    }
    tracks_for_each(zones, save_track, &saving);
    MAP_FOR_EACH (entry, &zones->stray_ends)
        save_count(&saving, RECORD_STRAY_ENDS, entry->key, entry->value);
    if (zones->too_deep)
        save_count(&saving, RECORD_TOO_DEEP, 0, zones->too_deep);
    buffer_free(&saving.record);
}

void zones_load(void *state, struct cursor *record)
{
    uint64_t tag = cursor_number(record);
    if (tag == RECORD_NODE)
        load_node(state, record);
    else if (tag == RECORD_TRACK)
        load_track(state, record);
    else if (tag == RECORD_STRAY_ENDS || tag == RECORD_TOO_DEEP)
        load_count(state, (enum record_tag)tag, record);
}
