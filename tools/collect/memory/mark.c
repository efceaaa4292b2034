#include "tools/collect/memory/mark.h"

#include <stdlib.h>

#include "runtime/shared/base/memory.h"
#include "tools/model/memory/leaks.h"

// A block's mark is one of these, or the number of its path.
enum { UNMARKED, LOST_DIRECTLY, LOST_INDIRECTLY, FIRST_PATH };

// The stacks of the blocks from a root to a block, with no stack twice: a list is one step.
struct path {
    uint32_t parent; // 0 for the first step.
    uint32_t root, stack, depth;
    uint64_t bytes;
};

struct marking {
    const struct graph *graph;
    uint32_t *marks, *queue;
    ARRAY(struct path) paths;
    struct map first_steps, further_steps;
};

static uint32_t intern(struct marking *marking, struct path path)
{
    struct map *steps = path.parent ? &marking->further_steps : &marking->first_steps;
    uint64_t key = map_pair_key(path.parent ?: path.root, path.stack);
    if (!map_get(steps, key)) {
        map_put(steps, key, marking->paths.count);
        *ARRAY_ADD(&marking->paths) = path;
    }
    return (uint32_t)map_get(steps, key);
}

static uint32_t extend(struct marking *marking, uint32_t from, uint32_t stack)
{
    const struct path *paths = marking->paths.items;
    for (uint32_t step = from; step; step = paths[step].parent)
        if (paths[step].stack == stack)
            return step;
    if (paths[from].depth == LEAK_MOST_STEPS)
        from = paths[from].parent;
    return intern(marking, (struct path){from, paths[from].root, stack, paths[from].depth + 1, 0});
}

static uint64_t first_target(const struct graph *graph, uint32_t block)
{
    return block ? graph->target_ends.items[block - 1] : 0;
}

// Breadth first, so that each block gets a shortest path.
static void mark_from(struct marking *marking, enum root_kind kind)
{
    const struct graph *graph = marking->graph;
    size_t queued = 0;
    ARRAY_FOR_EACH (pointer, &graph->root_pointers) {
        if (graph->roots.items[pointer->root].kind != kind || marking->marks[pointer->block])
            continue;
        marking->marks[pointer->block] =
            intern(marking, (struct path){.root = pointer->root,
                                          .stack = graph->blocks.items[pointer->block].stack});
        marking->queue[queued++] = pointer->block;
    }
    for (size_t next = 0; next < queued; next++) {
        uint32_t block = marking->queue[next], path = marking->marks[block];
        marking->paths.items[path].bytes += GREATER(graph->blocks.items[block].size, 1);
        for (uint64_t i = first_target(graph, block); i < graph->target_ends.items[block]; i++) {
            uint32_t target = graph->targets.items[i];
            if (!marking->marks[target]) {
                marking->marks[target] = extend(marking, path, graph->blocks.items[target].stack);
                marking->queue[queued++] = target;
            }
        }
    }
}

// Of a ring of lost blocks, the first counts as lost directly.
static void mark_lost(struct marking *marking, uint32_t leader)
{
    const struct graph *graph = marking->graph;
    size_t queued = 0;
    marking->marks[marking->queue[queued++] = leader] = LOST_DIRECTLY;
    for (size_t next = 0; next < queued; next++) {
        uint32_t block = marking->queue[next];
        for (uint64_t i = first_target(graph, block); i < graph->target_ends.items[block]; i++) {
            uint32_t target = graph->targets.items[i];
            if (!marking->marks[target])
                marking->queue[queued++] = target;
            if (marking->marks[target] < FIRST_PATH && target != leader)
                marking->marks[target] = LOST_INDIRECTLY;
        }
    }
}

static void list_lost(const struct marking *marking, mark_events *events)
{
    struct map numbers = {0};
    ARRAY_FOR_EACH (block, &marking->graph->blocks) {
        uint32_t mark = marking->marks[block - marking->graph->blocks.items];
        if (mark >= FIRST_PATH)
            continue;
        if (!map_get(&numbers, block->stack)) {
            *ARRAY_ADD(events) =
                (struct event){.type = EVENT_UNREACHABLE, .unreachable.stack = block->stack};
            map_put(&numbers, block->stack, events->count);
        }
        struct event *event = &events->items[map_get(&numbers, block->stack) - 1];
        event->unreachable.blocks++;
        event->unreachable.bytes += block->size;
        event->unreachable.indirect_bytes += mark == LOST_INDIRECTLY ? block->size : 0;
    }
    map_free(&numbers);
}

static void list_kept(const struct marking *marking, mark_events *events)
{
    const struct path *paths = marking->paths.items;
    struct map heaviest = {0};
    for (size_t i = FIRST_PATH; i < marking->paths.count; i++)
        if (paths[i].bytes > paths[map_get(&heaviest, paths[i].stack)].bytes)
            map_put(&heaviest, paths[i].stack, i);
    MAP_FOR_EACH (entry, &heaviest) {
        const struct path *path = &paths[entry->value];
        const struct root *root = &marking->graph->roots.items[path->root];
        *ARRAY_ADD(events) = (struct event){
            .type = EVENT_KEPT,
            .detail = root->kind,
            .kept = {path->stack, path->bytes, root->module, root->place, root->origin}};
        size_t first = events->count;
        ARRAY_EXTEND(events, first + path->depth);
        for (uint32_t step = path->parent; step; step = paths[step].parent)
            events->items[first + paths[step].depth] =
                (struct event){.type = EVENT_KEPT_THROUGH, .kept_through = {paths[step].stack}};
    }
    map_free(&heaviest);
}

mark_events mark_graph(const struct graph *graph)
{
    size_t count = graph->blocks.count;
    struct marking marking = {graph, memory_zeroed(count + 1, sizeof(uint32_t)),
                              .queue = memory_zeroed(count + 1, sizeof(uint32_t))};
    mark_events events = {0};
    ARRAY_EXTEND(&marking.paths, FIRST_PATH);
    for (enum root_kind kind = 0; kind <= ROOT_OTHER; kind++)
        mark_from(&marking, kind);
    for (uint32_t block = 0; block < count; block++)
        if (!marking.marks[block])
            mark_lost(&marking, block);
    list_lost(&marking, &events);
    list_kept(&marking, &events);
    free(marking.marks);
    free(marking.queue);
    ARRAY_FREE(&marking.paths);
    map_free(&marking.first_steps);
    map_free(&marking.further_steps);
    return events;
}
