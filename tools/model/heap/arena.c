// Creates and frees the heap part's pools, arenas, cells and threads.
#include <math.h>
#include <stdlib.h>

#include "runtime/base/memory.h"
#include "tools/model/heap/state.h"

struct pool *heap_pool(struct heap *heap, bool is_malloc, uint32_t name)
{
    uint64_t key = map_pair_key(is_malloc, is_malloc ? 0 : name);
    struct pool *pool = map_get_pointer(&heap->pools_by_name, key);
    if (pool)
        return pool;
    pool = memory_zeroed(1, sizeof *pool);
    pool->index = (uint32_t)heap->pools.count;
    pool->name = name;
    map_put_pointer(&heap->pools_by_name, key, pool);
    *ARRAY_ADD(&heap->pools) = pool;
    return pool;
}

static struct arena *create_arena(struct heap *heap, struct model_process *process,
                                  struct pool *pool)
{
    struct arena *arena = memory_zeroed(1, sizeof *arena);
    uint64_t key = map_pair_key(process->id, pool->index);
    arena->process = process;
    arena->pool = pool;
    arena->tag = (uint32_t)hash_word(key) | 1;
    arena->sampled = heap->model->info.mode == MODE_LIGHT && pool->index == 0;
    arena->index = heap->arenas.count;
    *ARRAY_ADD(&heap->arenas) = arena;
    map_put_pointer(&heap->arenas_by_pool, key, arena);
    return arena;
}

struct arena *heap_arena(struct heap *heap, struct model_process *process, struct pool *pool)
{
    if (!process->parts[PART_HEAP])
        process->parts[PART_HEAP] = create_arena(heap, process, heap->pools.items[0]);
    struct arena *first = process->parts[PART_HEAP];
    if (pool->index == 0)
        return first;
    uint64_t key = map_pair_key(process->id, pool->index);
    struct arena *arena = map_get_pointer(&heap->arenas_by_pool, key);
    if (arena)
        return arena;
    arena = create_arena(heap, process, pool);
    arena->next = first->next;
    first->next = arena;
    return arena;
}

void arena_destroy(struct heap *heap, struct arena *arena)
{
    struct arena *last = heap->arenas.items[--heap->arenas.count];
    heap->arenas.items[arena->index] = last;
    last->index = arena->index;
    map_remove(&heap->arenas_by_pool, map_pair_key(arena->process->id, arena->pool->index));
    ARRAY_FOR_EACH (cell, &arena->cells)
        series_free(&cell->live.history);
    series_free(&arena->live.history);
    series_free(&arena->footprint.history);
    ARRAY_FREE(&arena->cells);
    ARRAY_FREE(&arena->ties);
    map_free(&arena->cell_numbers);
    map_free(&arena->interior.starts);
    block_table_free(&arena->blocks);
    free(arena);
}

struct heap_thread *heap_thread_create(struct heap *heap, struct model_thread *thread)
{
    struct heap_thread *own = memory_zeroed(1, sizeof *own);
    own->arena = heap_arena(heap, thread->process, heap->pools.items[0]);
    thread->parts[PART_HEAP] = own;
    return own;
}

uint32_t arena_add_cell(struct heap *heap, struct arena *arena, uint32_t stack, bool selected)
{
    // Past the limit, stacks share the two cells of the unknown stack.
    if (stack && arena->cells.count >= LIVE_MAX_CELLS - 2)
        return arena_cell(heap, arena, 0, selected);
    size_t capacity = arena->cells.capacity;
    *ARRAY_ADD(&arena->cells) =
        (struct cell){.stack = stack, .selected = selected, .live.changed_at = heap->model->now};
    map_put(&arena->cell_numbers, map_pair_key(selected, stack), arena->cells.count);
    if (arena->cells.capacity != capacity) {
        prefer_huge_pages(arena->cells.items, arena->cells.capacity * sizeof(struct cell));
        prefer_huge_pages(arena->cell_numbers.entries,
                          arena->cell_numbers.capacity * sizeof(struct map_entry));
    }
    return (uint32_t)arena->cells.count - 1;
}

// One over the chance of being sampled, which makes every sum an estimate without bias.
struct weight sample_weight(const struct heap *heap, uint64_t size)
{
    double distance = (double)GREATER(heap->model->info.sample_bytes, 1);
    double count = -1 / expm1(-(double)GREATER(size, 1) / distance);
    return (struct weight){count, (uint64_t)fmin((double)size * count + 0.5, 0x1p62)};
}

struct heap_block arena_describe(const struct heap *heap, const struct arena *arena,
                                 const struct live_block *block)
{
    const struct cell *cell = &arena->cells.items[live_block_cell(block)];
    struct weight weight = arena_weight(heap, arena, block->size);
    return (struct heap_block){
        .process = arena->process,
        .address = block->address,
        .size = block->size,
        .time = heap->model->now - live_block_age(block, heap->model->now),
        .estimated_bytes = weight.bytes,
        .estimated_count = weight.count,
        .stack = cell->stack,
        .in_pool = arena->pool->index != 0,
        .selected = cell->selected,
    };
}

void heap_set_timeline(struct heap *heap, struct timeline timeline)
{
    heap->timeline = timeline;
    heap->last_sample = timeline_time(&timeline, timeline.count - 1);
    heap->next_sample = heap->last_sample + timeline.step;
}
