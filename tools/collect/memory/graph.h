// Which live blocks of a process point to which, and which its roots point to. It takes four bytes
// for each pointer, and keeps none of the program's data.
#pragma once

#include "runtime/shared/base/map.h"
#include "tools/model/heap/heap.h"

#define GRAPH_NO_BLOCK UINT32_MAX

// See EVENT_KEPT.
struct root {
    enum root_kind kind;
    uint32_t module, origin;
    uint64_t place;
};

struct root_pointer {
    uint32_t root, block;
};

struct graph {
    heap_extents blocks;
    ARRAY(uint32_t) targets;
    ARRAY(uint64_t) target_ends; // By block: its targets begin where those of the one before end.
    ARRAY(struct root) roots;
    ARRAY(struct root_pointer) root_pointers;

    uint64_t lowest, span;
    struct map pages;          // To the first and the count of the blocks that start there.
    ARRAY(uint32_t) crossings; // The blocks that reach into another page.
};

struct graph graph_create(const struct model_process *process);
void graph_free(struct graph *graph);
// The block that holds the address.
uint32_t graph_find(const struct graph *graph, uint64_t address);
// For blocks in rising order. Close with graph->blocks.count and no words.
void graph_add_words(struct graph *graph, size_t block, const uint64_t *words, size_t count);
void graph_add_root(struct graph *graph, struct root root, uint32_t block);
