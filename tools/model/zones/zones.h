// Zones: which are open on each thread or fiber, and a tree of the totals of those that ended.
//
// A zone's allocations and waits are the growth of its threads' running totals, so attach the heap
// and locks parts too where those matter. An instance counts where it overlaps the window, with
// the part that lies inside. Under a zone filter, that zone and the zones nested in it count.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "runtime/shared/base/map.h"
#include "tools/model/distribution.h"
#include "tools/model/model.h"

enum { ZONE_MAX_DEPTH = MAX_STACK_DEPTH, ZONE_MAX_TEXT_BYTES = 4096 };

// What the hooks saw. Checkpoints hold this and zone_totals as words: only append.
struct zone_costs {
    uint64_t allocations, allocated_bytes, wait_ns;
    uint64_t suspended_ns; // Its fiber was not running, or its thread was running a fiber.
};

static inline struct zone_costs zone_costs_plus(struct zone_costs a, struct zone_costs b)
{
    return (struct zone_costs){a.allocations + b.allocations, a.allocated_bytes + b.allocated_bytes,
                               a.wait_ns + b.wait_ns, a.suspended_ns + b.suspended_ns};
}

static inline struct zone_costs zone_costs_minus(struct zone_costs a, struct zone_costs b)
{
    return (struct zone_costs){a.allocations - b.allocations, a.allocated_bytes - b.allocated_bytes,
                               a.wait_ns - b.wait_ns, a.suspended_ns - b.suspended_ns};
}

// The thread's running totals just now, with the wait that it may be in.
struct zone_costs zone_costs_of_thread(const struct model *model,
                                       const struct model_thread *thread);

// A wait that was open at the start may have proved to be none, as when its call was refused.
static inline struct zone_costs zone_costs_since(struct zone_costs now, struct zone_costs start)
{
    struct zone_costs costs = zone_costs_minus(now, start);
    costs.wait_ns = (int64_t)costs.wait_ns < 0 ? 0 : costs.wait_ns;
    return costs;
}

struct fields;
// For a checkpoint: keeps the costs at the start of something open, as the difference from `now`.
// `thread` is NULL where it is suspended.
void zone_start_fields(struct fields *fields, struct zone_costs *at_start, struct zone_costs now,
                       const struct model_thread *thread);

struct zone_totals {
    uint64_t count, total_ns, self_ns;
    struct zone_costs costs; // With nested zones.
    struct zone_costs self_costs;
    uint64_t unfinished;  // Still open when the thread, the fiber or the window ended.
    uint64_t abandoned;   // Closed by the end of a zone around it.
    uint64_t longest_cut; // The longest part of an instance that was not seen whole.
};

// One path of nested zones. Node 0 is the root and stands for no zone; a parent has a lower id
// than its children. A node that the filters left out has a count of 0.
struct zone_node {
    uint32_t parent, depth;
    uint32_t location;
    uint32_t name; // The location's, else its function's, unless the instance was given its own.
    bool passes_filter;
    struct zone_totals totals;
    struct distribution durations; // Of the instances that were seen whole.
};

enum zone_ending { ZONE_ENDED, ZONE_UNFINISHED, ZONE_ABANDONED };

struct zone_instance {
    const struct model_thread *thread; // Where it ran last.
    uint64_t fiber;                    // 0 for a zone of the thread itself.
    uint64_t track;                    // Numbers the thread or fiber whose zones these are.
    uint32_t node, location, name;
    uint32_t depth;      // 1 for an outermost zone.
    uint64_t start, end; // Clamped to the window.
    uint64_t self_ns;
    struct zone_costs costs, self_costs;
    enum zone_ending ending;
    bool whole;     // Began and ended within the window.
    bool outermost; // Nested in no other zone that passes the zone filter.
    bool has_value;
    uint64_t value;
    uint32_t color, stack;
    struct text text; // Its texts, joined by newlines.
};

// A stretch of time in which one zone was the innermost on a thread.
struct zone_slice {
    const struct model_thread *thread;
    uint32_t name;
    uint64_t start, end;
    uint64_t wait_ns;
};

// Each function is optional, and sees only what counts. Its argument lasts until it returns.
struct zone_observer {
    void *context;
    void (*ended)(void *context, const struct zone_instance *instance); // Inner ones first.
    void (*slice)(void *context, const struct zone_slice *slice);
};

struct zones;

extern const struct model_part zones_part;

void zones_observe(struct zones *zones, const struct zone_observer *observer);
// Tells observers of each slice that is under way in this process, up to now.
void zones_cut_slices(struct zones *zones, const struct model_process *process);

// Ids are below the count. A node moves when events are applied.
uint32_t zones_node_count(const struct zones *zones);
const struct zone_node *zones_node(const struct zones *zones, uint32_t id);
// The node of the thread's innermost open zone, and its track; both 0 outside all zones.
uint32_t zones_current_node(const struct model_thread *thread);
uint64_t zones_current_track(const struct model_thread *thread);

// The name that zones of this location go by.
uint32_t zones_location_name(const struct catalog *catalog, uint32_t location);
// Never empty.
const char *zones_name_text(const struct catalog *catalog, uint32_t name);

struct open_zone_view {
    uint32_t process, tid; // Where it ran last.
    uint64_t fiber;
    uint32_t name, depth;
    uint64_t start; // Not clamped.
};

void zones_for_each_open(const struct zones *zones,
                         void (*visit)(void *context, const struct open_zone_view *zone),
                         void *context);

// Maps a location to how often it was ended without being open.
const struct map *zones_stray_ends(const struct zones *zones);
// Zones left out because they lay deeper than ZONE_MAX_DEPTH.
uint64_t zones_too_deep(const struct zones *zones);
