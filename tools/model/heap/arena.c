// Creates and frees the heap part's pools, arenas, sites and threads.
#include <math.h>
#include <stdlib.h>

#include "runtime/shared/base/memory.h"
#include "tools/model/heap/state.h"

uint32_t site_table_index(struct site_table *table, uint32_t pool, uint32_t stack)
{
    uint64_t key = map_pair_key(pool, stack), number = map_get(&table->numbers, key);
    if (number)
        return (uint32_t)number - 1;
    *ARRAY_ADD(&table->list) =
        (struct site){.stack = stack, .pool = pool, .newest_age = UINT64_MAX};
    map_put(&table->numbers, key, table->list.count);
    return (uint32_t)table->list.count - 1;
}

void site_table_free(struct site_table *table)
{
    ARRAY_FOR_EACH (site, &table->list)
        series_free(&site->live);
    ARRAY_FREE(&table->list);
    map_free(&table->numbers);
}

struct pool *heap_pool(struct heap *heap, bool is_malloc, uint32_t name)
{
    uint64_t key = map_pair_key(is_malloc, is_malloc ? 0 : name);
    struct pool *pool = map_get_pointer(&heap->pools_by_name, key);
    if (pool)
        return pool;
    pool = memory_zeroed(1, sizeof *pool);
    pool->index = (uint32_t)heap->pools.count;
    pool->name = name;
    pool->live.changed_at = pool->activity.changed_at = heap->model->now;
    map_put_pointer(&heap->pools_by_name, key, pool);
    *ARRAY_ADD(&heap->pools) = pool;
    return pool;
}

static uint32_t next_serial(struct heap *heap)
{
    if (heap->arena_serials == UINT32_MAX) {
        heap->recent_sites.count = heap->arena_serials = 0;
        ARRAY_FOR_EACH (arena, &heap->arenas)
            (*arena)->serial = ++heap->arena_serials;
    }
    return ++heap->arena_serials;
}

static struct padding_rule padding_of(enum allocator_kind allocator)
{
    if (allocator == ALLOCATOR_JEMALLOC || allocator == ALLOCATOR_MIMALLOC)
        return (struct padding_rule){.least = 8, .class_shift = 3};
    if (allocator == ALLOCATOR_TCMALLOC)
        return (struct padding_rule){.least = 8, .class_shift = 4};
    return (struct padding_rule){
        .maps_large_blocks = true, .header = 8, .least = 32, .class_shift = 63};
}

uint64_t heap_padded_size(enum allocator_kind allocator, uint64_t size)
{
    return padded_bytes(padding_of(allocator), size, (struct weight){1, size});
}

static struct arena *create_arena(struct heap *heap, struct model_process *process,
                                  struct pool *pool)
{
    struct arena *arena = memory_zeroed(1, sizeof *arena);
    uint64_t key = map_pair_key(process->id, pool->index);
    arena->process = process;
    arena->pool = pool;
    arena->tag = (uint32_t)hash_word(key) | 1;
    arena->serial = next_serial(heap);
    arena->live.changed_at = arena->footprint.changed_at = arena->padded.changed_at =
        arena->apart.changed_at = heap->model->now;
    arena->padding = padding_of(process->allocator);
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
    if (!pool || pool->index == 0)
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
    heap->prefetched_arena = NULL;
    struct arena *last = heap->arenas.items[--heap->arenas.count];
    heap->arenas.items[arena->index] = last;
    last->index = arena->index;
    map_remove(&heap->arenas_by_pool, map_pair_key(arena->process->id, arena->pool->index));
    site_table_free(&arena->sites);
    series_free(&arena->live.history);
    series_free(&arena->footprint.history);
    series_free(&arena->padded.history);
    series_free(&arena->apart.history);
    map_free(&arena->page_owners);
    map_free(&arena->freed_inherited);
    ARRAY_FREE(&arena->changed_sites);
    ARRAY_FREE(&arena->ties);
    map_free(&arena->interior.starts);
    block_table_free(&arena->blocks);
    free(arena);
}

struct heap_thread *heap_thread(struct heap *heap, struct model_thread *thread)
{
    if (thread && !thread->parts[PART_HEAP]) {
        struct heap_thread *own = thread->parts[PART_HEAP] = memory_zeroed(1, sizeof *own);
        own->arena = heap_arena(heap, thread->process, NULL);
    }
    return thread ? thread->parts[PART_HEAP] : NULL;
}

uint32_t arena_site(struct heap *heap, struct arena *arena, uint32_t stack)
{
    if (arena_has_recent_site(heap, arena, stack))
        return heap->recent_sites.items[stack].index;
    uint32_t index = site_table_index(&arena->sites, arena->pool->index, stack);
    ARRAY_EXTEND(&arena->changed_sites, index / 64 + 1);
    ARRAY_EXTEND(&heap->recent_sites, (size_t)stack + 1);
    heap->recent_sites.items[stack] = (struct recent_site){arena->serial, index};
    return index;
}

struct live_block arena_block(struct heap *heap, struct arena *arena, uint64_t address,
                              uint64_t size, uint32_t stack, bool selected)
{
    return live_block(address, heap->model->now, size, selected,
                      selected ? arena_site(heap, arena, stack) : stack);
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
    struct weight weight = arena_weight(heap, arena, block->size);
    return (struct heap_block){
        .process = arena->process,
        .address = block->address,
        .size = block->size,
        .time = block->time,
        .estimated_bytes = weight.bytes,
        .estimated_count = weight.count,
        .stack = live_block_stack(block, arena),
        .in_pool = arena->pool->index != 0,
        .selected = block->selected,
    };
}
