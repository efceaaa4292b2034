// The tree of zones: a node for each path of nested zones.
#include <string.h>

#include "tools/model/zones/state.h"

uint32_t zones_location_name(const struct catalog *catalog, uint32_t location)
{
    struct catalog_location place = catalog_location(catalog, location);
    return *catalog_name(catalog, place.name) ? place.name : place.function;
}

const char *zones_name_text(const struct catalog *catalog, uint32_t name)
{
    const char *text = catalog_name(catalog, name);
    return *text ? text : "[unnamed]";
}

static uint32_t add_node(struct zones *zones, uint32_t parent, uint32_t location, uint32_t name)
{
    const struct model *model = zones->model;
    const struct zone_node *outer = &zones->nodes.items[parent];
    struct zone_node node = {
        .parent = parent,
        .depth = outer->depth + 1,
        .location = location,
        .name = name,
        .passes_filter = outer->passes_filter || !model->filter.zone ||
                         strcmp(model->filter.zone, zones_name_text(model->catalog, name)) == 0,
    };
    *ARRAY_ADD(&zones->nodes) = node;
    return (uint32_t)zones->nodes.count - 1;
}

uint32_t zone_tree_add_child(struct zones *zones, uint32_t parent, uint32_t location)
{
    uint32_t name = zones_location_name(zones->model->catalog, location);
    uint32_t child = add_node(zones, parent, location, name);
    map_put(&zones->child_by_location, map_pair_key(parent, location), child);
    return child;
}

uint32_t zone_tree_rename(struct zones *zones, uint32_t node, uint32_t name)
{
    uint32_t parent = zones->nodes.items[node].parent;
    uint32_t location = zones->nodes.items[node].location;
    uint32_t original = zone_tree_child(zones, parent, location);
    if (!name || name == zones->nodes.items[original].name)
        return original;
    uint64_t key = map_pair_key(original, name);
    if (!map_get(&zones->renamed, key))
        map_put(&zones->renamed, key, add_node(zones, parent, location, name));
    return (uint32_t)map_get(&zones->renamed, key);
}

void zone_totals_add(struct zone_totals *sum, const struct zone_totals *totals)
{
    sum->count += totals->count;
    sum->total_ns += totals->total_ns;
    sum->self_ns += totals->self_ns;
    sum->costs = zone_costs_plus(sum->costs, totals->costs);
    sum->self_costs = zone_costs_plus(sum->self_costs, totals->self_costs);
    sum->unfinished += totals->unfinished;
    sum->abandoned += totals->abandoned;
    sum->longest_cut = GREATER(sum->longest_cut, totals->longest_cut);
}

uint32_t zones_node_count(const struct zones *zones)
{
    return (uint32_t)zones->nodes.count;
}

const struct zone_node *zones_node(const struct zones *zones, uint32_t id)
{
    return &zones->nodes.items[id];
}
