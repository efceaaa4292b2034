#include "tools/report/flame/tree.h"

#include <inttypes.h>
#include <string.h>

#include "runtime/shared/base/memory.h"
#include "tools/model/ordering.h"
#include "tools/text/escape.h"

// Ids count from 1. A colliding hash moves on to the next key.
static uint32_t label_id(struct flame_tree *tree, const char *label)
{
    size_t length = strlen(label);
    uint64_t key = hash_bytes(0, label, length), id;
    for (; (id = map_get(&tree->label_ids, key)); key++)
        if (strcmp(tree->labels.items[id - 1], label) == 0)
            return (uint32_t)id;
    *ARRAY_ADD(&tree->labels) = memory_copy_text(label, length);
    map_put(&tree->label_ids, key, tree->labels.count);
    return (uint32_t)tree->labels.count;
}

static uint32_t child_of(struct flame_tree *tree, uint32_t parent, uint32_t label)
{
    uint64_t child = map_get(&tree->children, map_pair_key(parent, label));
    if (child)
        return (uint32_t)child;
    struct flame_node node = {tree->labels.items[label - 1], parent,
                              .depth = tree->nodes.items[parent].depth + 1};
    *ARRAY_ADD(&tree->nodes) = node;
    map_put(&tree->children, map_pair_key(parent, label), tree->nodes.count - 1);
    return (uint32_t)tree->nodes.count - 1;
}

static void add_root(struct flame_tree *tree)
{
    if (!tree->nodes.count)
        ARRAY_ADD(&tree->nodes)->label = "all";
}

void flame_tree_add(struct flame_tree *tree, enum flame_side side, struct analysis *analysis,
                    const struct weights *weights, unsigned shape)
{
    struct label_path path = {0};
    struct map ids = {0}; // By a label's address, which spares hashing its text again.
    add_root(tree);
    tree->has_old |= side == FLAME_OLD;
    for (size_t index = 0; index < weights->stacks.count; index++) {
        const struct weighted_stack *weighted = &weights->stacks.items[index];
        weights_path(analysis, weighted, shape & FLAME_WITH_LINES, &path);
        size_t count = path.labels.count;
        if (shape & FLAME_INVERTED)
            count -= path.wrappers;
        uint32_t node = 0;
        for (size_t step = 0; step < count; step++) {
            const char *label = path.labels.items[shape & FLAME_INVERTED ? count - 1 - step : step];
            if (!map_get(&ids, (uintptr_t)label))
                map_put(&ids, (uintptr_t)label, label_id(tree, *label ? label : "[unnamed]"));
            node = child_of(tree, node, (uint32_t)map_get(&ids, (uintptr_t)label));
        }
        tree->nodes.items[node].self[side] += weighted->weight;
    }
    map_free(&ids);
    ARRAY_FREE(&path.labels);
}

static int compare_siblings(const void *a, const void *b)
{
    const struct flame_node *first = *(const struct flame_node *const *)a;
    const struct flame_node *second = *(const struct flame_node *const *)b;
    if (first->parent != second->parent)
        return first->parent < second->parent ? -1 : 1;
    return strcmp(first->label, second->label);
}

static int compare_places(const void *a, const void *b)
{
    const struct flame_node *first = *(const struct flame_node *const *)a;
    const struct flame_node *second = *(const struct flame_node *const *)b;
    return COMPARE(first->start, second->start) ?: COMPARE(first->depth, second->depth);
}

// All but the root, ending with NULL. The caller frees the array.
static struct flame_node **sorted_nodes(const struct flame_tree *tree,
                                        int (*compare)(const void *, const void *))
{
    struct flame_node **sorted = memory_zeroed(tree->nodes.count, sizeof(struct flame_node *));
    for (size_t index = 1; index < tree->nodes.count; index++)
        sorted[index - 1] = &tree->nodes.items[index];
    qsort(sorted, tree->nodes.count - 1, sizeof(struct flame_node *), compare);
    return sorted;
}

void flame_tree_finish(struct flame_tree *tree)
{
    add_root(tree);
    struct flame_node *nodes = tree->nodes.items;
    for (size_t index = tree->nodes.count - 1; index > 0; index--) {
        struct flame_node *node = &nodes[index], *parent = &nodes[node->parent];
        node->width += GREATER(node->self[FLAME_NEW], node->self[FLAME_OLD]);
        parent->width += node->width;
        for (int side = 0; side < FLAME_SIDES; side++) {
            node->total[side] += node->self[side];
            parent->total[side] += node->total[side];
        }
    }
    struct flame_node **sorted = sorted_nodes(tree, compare_siblings);
    for (struct flame_node **node = sorted; *node; node++) {
        bool is_first = node == sorted || node[-1]->parent != (*node)->parent;
        (*node)->start =
            is_first ? nodes[(*node)->parent].start : node[-1]->start + node[-1]->width;
    }
    free(sorted);
}

void flame_tree_free(struct flame_tree *tree)
{
    ARRAY_FOR_EACH (label, &tree->labels)
        free(*label);
    ARRAY_FREE(&tree->labels);
    ARRAY_FREE(&tree->nodes);
    map_free(&tree->label_ids);
    map_free(&tree->children);
}

static void print_folded_label(FILE *out, const char *label)
{
    for (const char *separator; (separator = strchr(label, ';')); label = separator + 1) {
        escape_terminal(out, (struct text){label, (size_t)(separator - label)});
        fputs("\\x3b", out);
    }
    escape_terminal(out, text_of(label));
}

// flamegraph.pl would take the 7 of "worker 7" for a weight, unless a further space follows it.
static bool ends_with_number(const char *label)
{
    const char *space = strrchr(label, ' ');
    return space && space[1] && !space[1 + strspn(space + 1, "0123456789.")];
}

static void print_folded_line(FILE *out, const struct flame_tree *tree,
                              const struct flame_node *leaf, struct label_path *path)
{
    ARRAY_EXTEND(&path->labels, leaf->depth);
    for (const struct flame_node *node = leaf; node->depth; node = &tree->nodes.items[node->parent])
        path->labels.items[node->depth - 1] = node->label;
    for (uint32_t depth = 0; depth < leaf->depth; depth++) {
        if (depth)
            fputc(';', out);
        print_folded_label(out, path->labels.items[depth]);
    }
    if (ends_with_number(leaf->label))
        fputc(' ', out);
    if (tree->has_old)
        fprintf(out, " %" PRIu64, leaf->self[FLAME_OLD]);
    fprintf(out, " %" PRIu64 "\n", leaf->self[FLAME_NEW]);
}

void flame_print_folded(FILE *out, const struct flame_tree *tree)
{
    struct label_path path = {0};
    struct flame_node **sorted = sorted_nodes(tree, compare_places);
    for (struct flame_node **node = sorted; *node; node++)
        if ((*node)->self[FLAME_NEW] || (*node)->self[FLAME_OLD])
            print_folded_line(out, tree, *node, &path);
    free(sorted);
    ARRAY_FREE(&path.labels);
}
