#include "tools/model/heap/heap.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/shared/base/memory.h"
#include "tools/model/heap/state.h"
#include "tools/model/ordering.h"

static void *create(struct model *model)
{
    struct heap *heap = memory_zeroed(1, sizeof *heap);
    heap->model = model;
    heap->timeline = timeline_from(0);
    heap_pool(heap, true, 0);
    model_subscribe(model, EVENT_ALLOC, heap_on_alloc, heap);
    model_subscribe(model, EVENT_FREE, heap_on_free, heap);
    heap_subscribe(heap);
    handovers_subscribe(heap);
    return heap;
}

static void forget_errors(struct heap *heap)
{
    ARRAY_FREE(&heap->errors);
    map_free(&heap->error_numbers);
}

static void destroy(void *state)
{
    struct heap *heap = state;
    while (heap->arenas.count)
        arena_destroy(heap, heap->arenas.items[heap->arenas.count - 1]);
    ARRAY_FOR_EACH (pool, &heap->pools) {
        series_free(&(*pool)->live.history);
        series_free(&(*pool)->activity.history);
        free(*pool);
    }
    ARRAY_FREE(&heap->pools);
    ARRAY_FREE(&heap->arenas);
    ARRAY_FREE(&heap->recent_sites);
    ARRAY_FREE(&heap->observers);
    ARRAY_FREE(&heap->flag_observers);
    map_free(&heap->pools_by_name);
    map_free(&heap->arenas_by_pool);
    ledger_free(&heap->ended);
    forget_errors(heap);
    free(heap);
}

static void restart_pool(struct pool *pool, uint64_t now)
{
    pool->activity.value = 0;
    gauge_restart(&pool->live, now);
    gauge_restart(&pool->activity, now);
    *pool = (struct pool){
        .index = pool->index,
        .name = pool->name,
        .live = pool->live,
        .activity = pool->activity,
        .peak_bytes = pool->live.value,
        .peak_time = now,
        .peak_number = pool->peak_number + 1,
    };
}

static void restart_arena(struct arena *arena, uint64_t now)
{
    arena->peak_bytes = arena->live.value;
    arena->peak_time = now;
    arena->next_sample = 0;
    gauge_restart(&arena->live, now);
    gauge_restart(&arena->footprint, now);
    gauge_restart(&arena->padded, now);
    gauge_restart(&arena->apart, now);
    ARRAY_FOR_EACH (site, &arena->sites.list) {
        memset(site->tally, 0, sizeof site->tally);
        site->largest_size = 0;
        series_free(&site->live);
        site->live.initial = site->live_bytes;
    }
}

// Counting always, and starting afresh here, keeps the window out of the handlers.
static void open_window(void *state)
{
    struct heap *heap = state;
    uint64_t now = heap->model->now;
    heap->timeline = timeline_from(now);
    ARRAY_FOR_EACH (pool, &heap->pools)
        restart_pool(*pool, now);
    ARRAY_FOR_EACH (arena, &heap->arenas)
        restart_arena(*arena, now);
    ledger_free(&heap->ended);
    forget_errors(heap);
}

static void end_process(void *state, struct model_process *process)
{
    struct heap *heap = state;
    struct arena *arena = process->parts[PART_HEAP];
    process->parts[PART_HEAP] = NULL;
    while (arena) {
        struct arena *next = arena->next;
        ties_settle(heap, arena);
        handover_to_heir(heap, arena);
        if (!heap->skips_totals)
            ledger_add_arena(&heap->ended, heap, arena);
        // Only allocations and frees move the timeline on, so that a wait before the exit does not
        // coarsen it.
        struct gauge *live = &arena->pool->live;
        series_set(&live->history, &heap->timeline, live->changed_at, live->value);
        live->value -= arena->live.value;
        live->changed_at = heap->model->now;
        arena_destroy(heap, arena);
        arena = next;
    }
}

static void forget_thread(void *state, struct model_thread *thread)
{
    (void)state;
    free(thread->parts[PART_HEAP]);
}

static void forget_process(void *state, struct model_process *process)
{
    struct heap *heap = state;
    ledger_remove_process(&heap->ended, process->id);
}

static void finish(void *state)
{
    struct heap *heap = state;
    ARRAY_FOR_EACH (arena, &heap->arenas)
        ties_settle(heap, *arena);
}

const struct model_part heap_part = {
    .id = PART_HEAP,
    .create = create,
    .destroy = destroy,
    .prefetch = heap_prefetch,
    .open_window = open_window,
    .end_process = end_process,
    .forget_thread = forget_thread,
    .forget_process = forget_process,
    .finish = finish,
    .save = heap_save,
    .load = heap_load,
};

void heap_skip_totals(struct heap *heap)
{
    heap->skips_totals = true;
}

void heap_observe(struct heap *heap, heap_observer *observer, void *context)
{
    *ARRAY_ADD(&heap->observers) = (struct observation){observer, context};
}

void heap_observe_flagged(struct heap *heap, heap_observer *observer, void *context)
{
    *ARRAY_ADD(&heap->flag_observers) = (struct observation){observer, context};
}

bool heap_find_block(struct heap *heap, const struct model_process *process, uint64_t address,
                     struct heap_block *block)
{
    struct arena *arena = process->parts[PART_HEAP];
    const struct live_block *found =
        arena ? interior_find(&arena->interior, &arena->blocks, address) : NULL;
    if (found)
        *block = arena_describe(heap, arena, found);
    return found != NULL;
}

void heap_flag_block(struct heap *heap, const struct model_process *process, uint64_t address)
{
    (void)heap;
    const struct arena *arena = process->parts[PART_HEAP];
    struct live_block *block = arena ? block_table_find(&arena->blocks, address) : NULL;
    if (block)
        block->flagged = true;
}

uint64_t heap_live_bytes(const struct heap *heap, const struct model_process *process)
{
    if (!process)
        return heap->pools.items[0]->live.value;
    const struct arena *arena = process->parts[PART_HEAP];
    return arena ? arena->live.value : 0;
}

struct heap_usage heap_usage(const struct model_process *process)
{
    const struct arena *arena = process->parts[PART_HEAP];
    return arena ? (struct heap_usage){arena->live.value, arena->padded.value, arena->apart.value,
                                       arena->footprint.value}
                 : (struct heap_usage){0};
}

static int compare_extents(const void *left, const void *right)
{
    const struct heap_extent *a = left, *b = right;
    return COMPARE(a->address, b->address);
}

heap_extents heap_list_blocks(const struct model_process *process)
{
    const struct arena *arena = process->parts[PART_HEAP];
    heap_extents extents = {0};
    if (!arena || !arena->blocks.count)
        return extents;
    struct heap_extent *next = ARRAY_EXTEND(&extents, arena->blocks.count);
    for (struct live_block *block = NULL; (block = block_table_next(&arena->blocks, block));)
        *next++ = (struct heap_extent){block->address, block->size, live_block_stack(block, arena),
                                       lies_apart(arena, block)};
    ARRAY_SORT(&extents, compare_extents);
    return extents;
}

bool heap_is_resizing(const struct model_thread *thread)
{
    const struct heap_thread *own = thread->parts[PART_HEAP];
    return own && own->resize != RESIZE_NONE;
}
