#include "tools/report/html/call_tree.h"

struct call_tree call_tree_create(struct name_pool *pool)
{
    struct call_tree tree = {.pool = pool};
    ARRAY_EXTEND(&tree.nodes, 1);
    *ARRAY_ADD(&tree.labels) = "all";
    return tree;
}

// By the label's address where that is known, which spares hashing its text again.
static uint32_t label_number(struct call_tree *tree, const char *label)
{
    uint64_t number = map_get(&tree->label_numbers, (uintptr_t)label);
    if (number)
        return (uint32_t)number;
    const char *pooled = name_pool_add(tree->pool, text_of(*label ? label : "[unnamed]"));
    number = map_get(&tree->label_numbers, (uintptr_t)pooled);
    if (!number) {
        number = tree->labels.count;
        *ARRAY_ADD(&tree->labels) = pooled;
        map_put(&tree->label_numbers, (uintptr_t)pooled, number);
    }
    map_put(&tree->label_numbers, (uintptr_t)label, number);
    return (uint32_t)number;
}

// Most nodes have one child, so the map holds only those that a later sibling has displaced.
static uint32_t child_of(struct call_tree *tree, uint32_t parent, uint32_t label)
{
    uint32_t newest = tree->nodes.items[parent].first_child;
    if (newest) {
        uint32_t newest_label = tree->nodes.items[newest].label;
        uint64_t known =
            newest_label == label ? newest : map_get(&tree->children, map_pair_key(parent, label));
        if (known)
            return (uint32_t)known;
        map_put(&tree->children, map_pair_key(parent, newest_label), newest);
    }
    *ARRAY_ADD(&tree->nodes) = (struct call_node){label, parent, .next_sibling = newest};
    return tree->nodes.items[parent].first_child = (uint32_t)tree->nodes.count - 1;
}

static struct stack_nodes add_path(struct call_tree *tree, struct analysis *analysis,
                                   const struct weighted_stack *weighted)
{
    struct label_path path = tree->last_path;
    tree->last_path = tree->path;
    weights_path(analysis, weighted, false, &path);
    tree->path = path;
    size_t depth = 0, count = path.labels.count;
    while (depth < LESSER(count, tree->last_path.labels.count) &&
           path.labels.items[depth] == tree->last_path.labels.items[depth])
        depth++;
    ARRAY_EXTEND(&tree->last_nodes, count + 1);
    uint32_t *nodes = tree->last_nodes.items;
    for (; depth < count; depth++)
        nodes[depth + 1] =
            child_of(tree, nodes[depth], label_number(tree, path.labels.items[depth]));
    return (struct stack_nodes){nodes[count], nodes[count - path.wrappers]};
}

struct stack_nodes call_tree_add(struct call_tree *tree, enum flame_side side,
                                 struct analysis *analysis, const struct weighted_stack *weighted)
{
    if (weighted->root || weighted->zone_node)
        return add_path(tree, analysis, weighted);
    ARRAY_EXTEND(&tree->stacks[side], weighted->stack + 1);
    struct stack_nodes *known = &tree->stacks[side].items[weighted->stack];
    if (!known->innermost)
        *known = add_path(tree, analysis, weighted);
    return *known;
}

void call_tree_free(struct call_tree *tree)
{
    ARRAY_FREE(&tree->nodes);
    ARRAY_FREE(&tree->labels);
    map_free(&tree->label_numbers);
    map_free(&tree->children);
    for (int side = 0; side < FLAME_SIDES; side++)
        ARRAY_FREE(&tree->stacks[side]);
    ARRAY_FREE(&tree->path.labels);
    ARRAY_FREE(&tree->last_path.labels);
    ARRAY_FREE(&tree->last_nodes);
}
