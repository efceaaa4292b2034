#include "tools/model/zones/groups.h"

#include "runtime/shared/base/memory.h"
#include "tools/model/keyed.h"
#include "tools/model/ordering.h"
#include "tools/model/zones/state.h"

struct links {
    uint32_t first_child, next_sibling;
};

static int compare_totals(const void *left, const void *right, void *context)
{
    const struct zone_node *nodes = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return COMPARE(nodes[a].totals.total_ns, nodes[b].totals.total_ns) ?: COMPARE(b, a);
}

static struct links *link_nodes(const struct zones *zones)
{
    uint32_t count = zones_node_count(zones);
    uint32_t *order = memory_zeroed(count, sizeof *order);
    for (uint32_t id = 1; id < count; id++)
        order[id] = id;
    qsort_r(order + 1, count - 1, sizeof *order, compare_totals, zones->nodes.items);
    struct links *links = memory_zeroed(count, sizeof *links);
    for (uint32_t rank = 1; rank < count; rank++) {
        struct links *parent = &links[zones_node(zones, order[rank])->parent];
        links[order[rank]].next_sibling = parent->first_child;
        parent->first_child = order[rank];
    }
    free(order);
    return links;
}

void zones_walk(const struct zones *zones, void (*enter)(void *context, uint32_t node),
                void (*leave)(void *context, uint32_t node), void *context)
{
    struct links *links = link_nodes(zones);
    uint32_t parent = 0, node = links[0].first_child;
    while (node || parent) {
        if (node) {
            enter(context, node);
            parent = node;
            node = links[node].first_child;
            continue;
        }
        if (leave)
            leave(context, parent);
        node = links[parent].next_sibling;
        parent = zones_node(zones, parent)->parent;
    }
    free(links);
}

struct growing_group {
    struct zone_group group;
    uint32_t nodes_on_path;
};

struct grouping {
    const struct zones *zones;
    enum zone_grouping by;
    KEYED(struct growing_group) groups;
};

static struct growing_group *group_of(struct grouping *grouping, const struct zone_node *node)
{
    uint32_t location = grouping->by == ZONES_BY_LOCATION ? node->location : 0;
    return KEYED_GET(&grouping->groups, map_pair_key(location, node->name));
}

static void enter_node(void *context, uint32_t id)
{
    struct grouping *grouping = context;
    const struct zone_node *node = zones_node(grouping->zones, id);
    if (!node->totals.count)
        return;
    struct growing_group *growing = group_of(grouping, node);
    struct zone_group *group = &growing->group;
    if (!group->totals.count) {
        group->name = node->name;
        group->location = node->location;
    }
    struct zone_totals totals = node->totals;
    if (growing->nodes_on_path++) {
        totals.total_ns = 0;
        totals.costs = (struct zone_costs){0};
    }
    zone_totals_add(&group->totals, &totals);
    distribution_merge(&group->durations, &node->durations);
}

static void leave_node(void *context, uint32_t id)
{
    struct grouping *grouping = context;
    const struct zone_node *node = zones_node(grouping->zones, id);
    if (node->totals.count)
        group_of(grouping, node)->nodes_on_path--;
}

zone_group_list zone_groups_collect(const struct zones *zones, enum zone_grouping by)
{
    struct grouping grouping = {.zones = zones, .by = by};
    zones_walk(zones, enter_node, leave_node, &grouping);
    zone_group_list groups = {0};
    ARRAY_FOR_EACH (growing, &grouping.groups)
        *ARRAY_ADD(&groups) = growing->group;
    KEYED_FREE(&grouping.groups);
    return groups;
}

void zone_groups_free(zone_group_list *groups)
{
    ARRAY_FOR_EACH (group, groups)
        distribution_free(&group->durations);
    ARRAY_FREE(groups);
}

uint64_t zone_percentile(const struct zone_totals *totals, const struct distribution *durations,
                         double percent)
{
    return durations->count ? distribution_percentile(durations, percent) : totals->longest_cut;
}
