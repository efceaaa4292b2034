// What the files of the zones part share.
#pragma once

#include "tools/model/zones/zones.h"

struct open_zone {
    uint32_t node;
    uint32_t color, stack;
    bool has_value;
    bool cut; // Began before the window.
    uint64_t value;
    uint64_t begin;
    uint64_t nested_ns;
    struct zone_costs costs_at_start, nested_costs;
    struct buffer text;
};

// The open zones of one thread or one fiber.
struct track {
    uint64_t id, fiber;
    struct model_process *process;
    struct model_thread *thread; // NULL while it is suspended.
    uint32_t last_tid;
    bool last_selected;
    struct zone_costs offset;      // Its costs less the running totals of its thread.
    ARRAY(struct open_zone) slots; // Those past `depth` keep their buffers for the next zone.
    uint32_t depth;
    uint64_t excess_depth; // Open zones past ZONE_MAX_DEPTH.
};

struct thread_zones {
    struct track own;
    struct track *current;
    uint64_t slice_start, wait_ns_at_slice_start;
};

struct zones {
    struct model *model;
    ARRAY(struct zone_node) nodes;
    struct map child_by_location; // By parent and location.
    struct map renamed;           // By the node that it was, and the name.
    struct map fibers;            // By fiber_key: those that run, or have zones open.
    struct track *spare;          // Spares a busy scheduler an allocation at each switch.
    uint64_t track_count;
    ARRAY(struct zone_observer) observers;
    bool observes_slices;
    struct map stray_ends;
    uint64_t too_deep;
    ARRAY(uint32_t) loaded_nodes; // For each node of a checkpoint, its id here.
};

// tree.c
uint32_t zone_tree_add_child(struct zones *zones, uint32_t parent, uint32_t location);
uint32_t zone_tree_rename(struct zones *zones, uint32_t node, uint32_t name);
void zone_totals_add(struct zone_totals *sum, const struct zone_totals *totals);

static inline uint32_t zone_tree_child(struct zones *zones, uint32_t parent, uint32_t location)
{
    uint64_t child = map_get(&zones->child_by_location, map_pair_key(parent, location));
    return LIKELY(child) ? (uint32_t)child : zone_tree_add_child(zones, parent, location);
}

// tracks.c
struct thread_zones *thread_zones_create(struct zones *zones, struct model_thread *thread);
struct track *track_of_fiber(struct zones *zones, struct model_process *process, uint64_t fiber);
// Runs the track on the thread, in place of the one that ran there.
void track_switch(struct zones *zones, struct model_thread *thread, struct track *track);
// Frees a fiber's track if it neither runs nor has zones open.
void track_release(struct zones *zones, struct track *track);
void track_free(struct track *track);
// Fibers come first.
void tracks_for_each(const struct zones *zones, void (*visit)(void *, struct track *),
                     void *context);
// NULL past ZONE_MAX_DEPTH.
struct open_zone *track_push(struct zones *zones, struct track *track, uint32_t location);
void track_pop(struct zones *zones, struct track *track, enum zone_ending ending);
// Ends the thread's slice; due before its innermost zone changes.
void thread_cut_slice(struct zones *zones, struct model_thread *thread);
// Due after the innermost zone has changed.
void track_publish(const struct zones *zones, const struct track *track);
struct zone_costs track_costs(const struct model *model, const struct track *track);

static inline struct thread_zones *thread_zones(struct zones *zones, struct model_thread *thread)
{
    struct thread_zones *state = thread->parts[PART_ZONES];
    return LIKELY(state) ? state : thread_zones_create(zones, thread);
}

static inline struct open_zone *track_innermost(const struct track *track)
{
    return track->depth ? &track->slots.items[track->depth - 1] : NULL;
}

static inline uint32_t track_node(const struct track *track)
{
    return track->depth ? track_innermost(track)->node : 0;
}

static inline uint64_t fiber_key(const struct model_process *process, uint64_t fiber)
{
    return hash_combine(hash_word(process->id), fiber);
}

// checkpoint.c
void zones_save(void *state);
void zones_load(void *state, struct cursor *record);
