#include "tools/collect/memory/graph.h"

#include <stdlib.h>

enum { PAGE_BITS = 12 };

// An empty block is kept by a pointer to its start.
static uint64_t end_of(const struct heap_extent *block)
{
    return block->address + GREATER(block->size, 1);
}

struct graph graph_create(const struct model_process *process)
{
    struct graph graph = {.blocks = heap_list_blocks(process)};
    const struct heap_extent *blocks = graph.blocks.items;
    uint32_t count = (uint32_t)graph.blocks.count, first = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t page = blocks[i].address >> PAGE_BITS;
        if (i + 1 == count || blocks[i + 1].address >> PAGE_BITS != page) {
            map_put(&graph.pages, page, map_pair_key(first, i + 1 - first));
            first = i + 1;
        }
        if ((end_of(&blocks[i]) - 1) >> PAGE_BITS != page)
            *ARRAY_ADD(&graph.crossings) = i;
    }
    if (count) {
        graph.lowest = blocks[0].address;
        graph.span = end_of(&blocks[count - 1]) - graph.lowest;
    }
    return graph;
}

void graph_free(struct graph *graph)
{
    ARRAY_FREE(&graph->blocks);
    ARRAY_FREE(&graph->targets);
    ARRAY_FREE(&graph->target_ends);
    ARRAY_FREE(&graph->roots);
    ARRAY_FREE(&graph->root_pointers);
    ARRAY_FREE(&graph->crossings);
    map_free(&graph->pages);
}

uint32_t graph_find(const struct graph *graph, uint64_t address)
{
    if (address - graph->lowest >= graph->span)
        return GRAPH_NO_BLOCK;
    uint64_t page = map_get(&graph->pages, address >> PAGE_BITS);
    const uint32_t *crossings = page ? NULL : graph->crossings.items;
    uint32_t low = (uint32_t)(page >> 32),
             high = page ? low + (uint32_t)page : (uint32_t)graph->crossings.count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (graph->blocks.items[crossings ? crossings[middle] : middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return GRAPH_NO_BLOCK;
    uint32_t block = crossings ? crossings[low - 1] : low - 1;
    return address < end_of(&graph->blocks.items[block]) ? block : GRAPH_NO_BLOCK;
}

void graph_add_words(struct graph *graph, size_t block, const uint64_t *words, size_t count)
{
    size_t closed = graph->target_ends.count;
    uint32_t previous = (uint32_t)block;
    ARRAY_EXTEND(&graph->target_ends, block);
    for (; closed < block; closed++)
        graph->target_ends.items[closed] = graph->targets.count;
    for (size_t i = 0; i < count; i++) {
        uint32_t target =
            words[i] - graph->lowest < graph->span ? graph_find(graph, words[i]) : GRAPH_NO_BLOCK;
        if (target != GRAPH_NO_BLOCK && target != block && target != previous)
            *ARRAY_ADD(&graph->targets) = previous = target;
    }
}

// Neighbours that point to blocks of one stack are taken for one root, since they are an array.
static bool goes_on(const struct graph *graph, struct root root, uint32_t block)
{
    if (!graph->roots.count)
        return false;
    const struct root *last = &graph->roots.items[graph->roots.count - 1];
    uint32_t previous = graph->root_pointers.items[graph->root_pointers.count - 1].block;
    return last->kind == root.kind && last->module == root.module && last->origin == root.origin &&
           (last->place == root.place ||
            (root.kind == ROOT_GLOBAL &&
             graph->blocks.items[previous].stack == graph->blocks.items[block].stack));
}

void graph_add_root(struct graph *graph, struct root root, uint32_t block)
{
    if (!goes_on(graph, root, block))
        *ARRAY_ADD(&graph->roots) = root;
    *ARRAY_ADD(&graph->root_pointers) =
        (struct root_pointer){(uint32_t)graph->roots.count - 1, block};
}
