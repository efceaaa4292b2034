// The handlers of nearly every event: an exactly recorded malloc or free with nothing special about
// it. They make no call, and leave all else, untouched, to events.c.
#include "tools/model/heap/tally.h"

ALWAYS_INLINE bool is_plain(const struct heap *heap, const struct arena *arena)
{
    return !arena->sampled && !arena->ties.count && !heap->observers.count;
}

ALWAYS_INLINE bool try_alloc(struct heap *heap, struct model_thread *thread,
                             const struct event *event)
{
    struct heap_thread *own = thread->parts[PART_HEAP];
    if (UNLIKELY(!own || !is_plain(heap, own->arena) || event->detail == ALLOC_REALLOC))
        return false;
    struct arena *arena = own->arena;
    uint64_t size = event->alloc.size;
    uint32_t stack = (uint32_t)event->alloc.stack;
    bool selected = heap_selects(heap, thread);
    if (UNLIKELY(interior_wants(&arena->interior, size) || !block_table_has_room(&arena->blocks) ||
                 (selected && (arena_sample_is_due(heap, arena) ||
                               !arena_has_recent_site(heap, arena, stack)))))
        return false;
    uint32_t *link = block_table_link(&arena->blocks, event->alloc.address);
    if (UNLIKELY(*link))
        return false;

    struct live_block block = live_block(event->alloc.address, heap->model->now, size, selected,
                                         selected ? heap->recent_sites.items[stack].index : stack);
    block_table_add(&arena->blocks, link, &block);
    own->last[0] = (struct last_allocation){block.address, block.time, arena->tag};
    own->resize = RESIZE_NONE;
    thread->allocations++;
    thread->allocated_bytes += size;
    if (selected)
        tally_allocation(arena, &block, (struct weight){1, block.size});
    return true;
}

ALWAYS_INLINE bool try_free(struct heap *heap, const struct model_thread *thread,
                            const struct event *event)
{
    const struct heap_thread *own = thread->parts[PART_HEAP];
    if (UNLIKELY(!own || !is_plain(heap, own->arena) || event->detail || !own->arena->blocks.count))
        return false;
    struct arena *arena = own->arena;
    uint32_t *link = block_table_link(&arena->blocks, event->free.address);
    const struct live_block *record = &arena->blocks.records[*link];
    const struct live_block block = {record->address, record->time,
                                     .size_and_flags = record->size_and_flags,
                                     .origin = record->origin};
    if (UNLIKELY(!*link || block.flagged || (block.selected && arena_sample_is_due(heap, arena)) ||
                 interior_wants(&arena->interior, block.size)))
        return false;

    block_table_remove(&arena->blocks, link);
    heap_remember_free(heap, arena, &block);
    if (block.selected) {
        change_live_bytes(arena, &block, (struct weight){1, block.size}, -1);
        tally_free(heap, arena, &block, heap->model->now, is_last(&own->last[0], arena, &block), 1);
    }
    return true;
}

void heap_on_alloc(void *state, struct model_thread *thread, const struct event *event)
{
    model_sight(thread, event);
    if (UNLIKELY(!try_alloc(state, thread, event)))
        heap_on_any_alloc(state, thread, event);
}

void heap_on_free(void *state, struct model_thread *thread, const struct event *event)
{
    if (UNLIKELY(!try_free(state, thread, event)))
        heap_on_any_free(state, thread, event);
}
