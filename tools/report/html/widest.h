// Finds the widest boxes of a flame graph without building the rest, which may be millions: a box's
// children are only worked out once it is known to be among them.
#pragma once

#include "tools/report/html/call_tree.h"

// The stacks that end at one node of a call tree.
struct weighed_node {
    uint32_t node;
    uint64_t weights[FLAME_SIDES];
};

typedef ARRAY(struct weighed_node) weighed_nodes;

// By falling width. A parent is an index in the nodes; labels last with the call tree's pool.
struct pruned_tree {
    ARRAY(struct flame_node) nodes;
    bool is_pruned;
};

// No node may be among the stacks twice. They are left in disorder.
struct pruned_tree widest_boxes(const struct call_tree *tree, weighed_nodes *stacks, bool inverted,
                                size_t most);
