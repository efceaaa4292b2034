// Stacks merged by their labels, once for all of a page's flame graphs.
#pragma once

#include "tools/report/flame/tree.h"

struct call_node {
    uint32_t label; // An index in the tree's labels.
    uint32_t parent, first_child, next_sibling;
};

struct stack_nodes {
    uint32_t innermost, caller; // The second leaves out the wrappers.
};

// Node 0 is the root, and a parent comes before its children.
struct call_tree {
    ARRAY(struct call_node) nodes;
    ARRAY(const char *) labels;
    struct name_pool *pool;
    struct map label_numbers, children;
    ARRAY(struct stack_nodes) stacks[FLAME_SIDES]; // By a stack's id.
    // Neighbouring stacks share most of their frames, so the last one's nodes are kept.
    struct label_path path, last_path;
    ARRAY(uint32_t) last_nodes;
};

// The labels are copied to the pool.
struct call_tree call_tree_create(struct name_pool *pool);
struct stack_nodes call_tree_add(struct call_tree *tree, enum flame_side side,
                                 struct analysis *analysis, const struct weighted_stack *weighted);
void call_tree_free(struct call_tree *tree);
