// Sums up the tree of zones by name or by source location.
//
// Where a zone is nested in another of its group, only the outer one adds to total_ns and costs,
// so recursion is not counted twice. Counts, self figures and durations take in every instance.
#pragma once

#include "tools/model/zones/zones.h"

enum zone_grouping { ZONES_BY_NAME, ZONES_BY_LOCATION };

struct zone_group {
    uint32_t name;
    uint32_t location; // By name: that of the group's first node.
    struct zone_totals totals;
    struct distribution durations;
};

typedef ARRAY(struct zone_group) zone_group_list;

// In the order of zones_walk. Leaves out groups with a count of 0.
zone_group_list zone_groups_collect(const struct zones *zones, enum zone_grouping by);
void zone_groups_free(zone_group_list *groups);

// A percentile of the instances seen whole; where there is none, the longest part that was seen.
uint64_t zone_percentile(const struct zone_totals *totals, const struct distribution *durations,
                         double percent);

// Calls `enter` and `leave` for each node but the root, depth first. Siblings come by falling
// total time. `leave` is optional.
void zones_walk(const struct zones *zones, void (*enter)(void *context, uint32_t node),
                void (*leave)(void *context, uint32_t node), void *context);
