#include "tools/report/html/widest.h"

#include <string.h>

#include "runtime/shared/base/memory.h"

enum { PREFETCH_DISTANCE = 16 };

struct box {
    struct flame_node node;
    uint32_t label;
    // In a plain graph, `first` is its node of the call tree. In an inverted one it has a run of
    // the stacks, each of which has moved on to its next caller.
    uint32_t first, count;
};

struct search {
    const struct call_tree *tree;
    ARRAY(struct box) children, candidates; // The second is a heap, with the widest first.
    uint64_t *widths, *totals[FLAME_SIDES]; // Plain: by node. One side alone needs no totals.
    // Inverted:
    struct weighed_node *stacks, *spare;
    uint32_t *places;        // The child that each spare stack goes to.
    uint32_t *child_numbers; // By label, from 1.
};

static bool comes_first(const struct box *a, const struct box *b)
{
    if (a->node.width != b->node.width)
        return a->node.width > b->node.width;
    return a->node.start < b->node.start;
}

static void add_candidate(struct search *search, const struct box *box)
{
    ARRAY_EXTEND(&search->candidates, search->candidates.count + 1);
    struct box *heap = search->candidates.items;
    size_t at = search->candidates.count - 1;
    for (; at && comes_first(box, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = *box;
}

static struct box take_widest(struct search *search)
{
    struct box *heap = search->candidates.items;
    size_t count = --search->candidates.count, at = 0;
    struct box widest = heap[0], last = heap[count];
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && comes_first(&heap[child + 1], &heap[child]);
        if (!comes_first(&heap[child], &last))
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return widest;
}

static uint64_t width_of(const struct weighed_node *stack)
{
    return GREATER(stack->weights[FLAME_NEW], stack->weights[FLAME_OLD]);
}

static void add_stack(struct flame_node *node, const struct weighed_node *stack)
{
    node->width += width_of(stack);
    for (int side = 0; side < FLAME_SIDES; side++)
        node->total[side] += stack->weights[side];
}

// Of one side's weights, or of the widths for FLAME_SIDES.
static uint64_t *sum_up(const struct call_tree *tree, const weighed_nodes *stacks, int side)
{
    uint64_t *sums = memory_zeroed(tree->nodes.count, sizeof *sums);
    ARRAY_FOR_EACH (stack, stacks)
        sums[stack->node] = side < FLAME_SIDES ? stack->weights[side] : width_of(stack);
    for (size_t node = tree->nodes.count - 1; node > 0; node--)
        if (sums[node])
            sums[tree->nodes.items[node].parent] += sums[node];
    return sums;
}

static struct box *add_child(struct search *search, uint32_t label)
{
    struct box *child = ARRAY_ADD(&search->children);
    *child = (struct box){.node.label = search->tree->labels.items[label], .label = label};
    return child;
}

static void find_callees(struct search *search, const struct box *box)
{
    const struct call_node *nodes = search->tree->nodes.items;
    for (uint32_t node = nodes[box->first].first_child; node; node = nodes[node].next_sibling) {
        if (!search->widths[node])
            continue;
        struct box *child = add_child(search, nodes[node].label);
        child->first = node;
        child->node.width = search->widths[node];
        child->node.total[FLAME_NEW] = child->node.width;
        for (int side = 0; side < FLAME_SIDES && search->totals[side]; side++)
            child->node.total[side] = search->totals[side][node];
    }
}

// Deals the box's stacks out into a run for each caller. Those that have ended drop out.
static void find_callers(struct search *search, const struct box *box)
{
    const struct call_node *nodes = search->tree->nodes.items;
    uint32_t *numbers = search->child_numbers;
    size_t count = 0;
    for (uint32_t index = box->first; index < box->first + box->count; index++) {
        const struct weighed_node *stack = &search->stacks[index];
        if (index + PREFETCH_DISTANCE < box->first + box->count)
            PREFETCH(&nodes[stack[PREFETCH_DISTANCE].node]);
        if (!stack->node)
            continue;
        uint32_t label = nodes[stack->node].label;
        if (!numbers[label]) {
            add_child(search, label);
            numbers[label] = (uint32_t)search->children.count;
        }
        struct box *child = &search->children.items[numbers[label] - 1];
        add_stack(&child->node, stack);
        child->count++;
        search->spare[count] = *stack;
        search->spare[count].node = nodes[stack->node].parent;
        search->places[count++] = numbers[label] - 1;
    }
    uint32_t end = box->first;
    ARRAY_FOR_EACH (child, &search->children)
        child->first = end += child->count;
    while (count-- > 0)
        search->stacks[--search->children.items[search->places[count]].first] =
            search->spare[count];
    ARRAY_FOR_EACH (child, &search->children)
        numbers[child->label] = 0;
}

static int compare_labels(const void *left, const void *right)
{
    const struct box *a = left, *b = right;
    return strcmp(a->node.label, b->node.label);
}

struct pruned_tree widest_boxes(const struct call_tree *tree, weighed_nodes *stacks, bool inverted,
                                size_t most)
{
    struct search search = {tree, .stacks = stacks->items};
    struct box root = {.node.label = tree->labels.items[0], .count = (uint32_t)stacks->count};
    ARRAY_FOR_EACH (stack, stacks)
        add_stack(&root.node, stack);
    if (inverted) {
        search.spare = memory_zeroed(stacks->count, sizeof *search.spare);
        search.places = memory_zeroed(stacks->count, sizeof *search.places);
        search.child_numbers = memory_zeroed(tree->labels.count, sizeof *search.child_numbers);
    } else {
        search.widths = sum_up(tree, stacks, FLAME_SIDES);
        for (int side = 0; side < FLAME_SIDES && root.node.total[FLAME_OLD]; side++)
            search.totals[side] = sum_up(tree, stacks, side);
    }
    add_candidate(&search, &root);

    struct pruned_tree pruned = {0};
    while (search.candidates.count && pruned.nodes.count < most) {
        struct box box = take_widest(&search);
        search.children.count = 0;
        (inverted ? find_callers : find_callees)(&search, &box);
        ARRAY_SORT(&search.children, compare_labels);
        uint64_t start = box.node.start;
        ARRAY_FOR_EACH (child, &search.children) {
            child->node.parent = (uint32_t)pruned.nodes.count;
            child->node.start = start;
            start += child->node.width;
            add_candidate(&search, child);
        }
        *ARRAY_ADD(&pruned.nodes) = box.node;
    }
    pruned.is_pruned = search.candidates.count > 0;
    ARRAY_FREE(&search.children);
    ARRAY_FREE(&search.candidates);
    free(search.widths);
    for (int side = 0; side < FLAME_SIDES; side++)
        free(search.totals[side]);
    free(search.places);
    free(search.spare);
    free(search.child_numbers);
    return pruned;
}
