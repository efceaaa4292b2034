// The heap part's handlers, for every case of an allocation or a free.
#include "tools/model/heap/tally.h"

static void announce(struct heap *heap, const struct arena *arena, const struct live_block *block,
                     enum heap_change change)
{
    struct heap_block described = arena_describe(heap, arena, block);
    ARRAY_FOR_EACH (each, &heap->observers)
        each->observer(each->context, change, &described);
    if (block->flagged && change == HEAP_FREED)
        ARRAY_FOR_EACH (each, &heap->flag_observers)
            each->observer(each->context, change, &described);
}

// The block has left the table.
static void release(struct heap *heap, struct arena *arena, const struct live_block *block)
{
    if (block->selected) {
        arena_pass_samples(heap, arena);
        change_live_bytes(arena, block, arena_weight(heap, arena, block->size), -1);
    }
    if (interior_wants(&arena->interior, block->size))
        interior_remove(&arena->interior, block);
    if (heap->observers.count || block->flagged)
        announce(heap, arena, block, HEAP_FREED);
}

// Returns the link at which the newer block belongs.
static uint32_t *displace(struct heap *heap, struct arena *arena, const struct model_thread *thread,
                          uint32_t *link)
{
    struct live_block old = *block_table_remove(&arena->blocks, link);
    release(heap, arena, &old);
    ties_add_displaced(heap, arena, thread, &old);
    return block_table_link(&arena->blocks, old.address);
}

static struct live_block *insert(struct heap *heap, struct arena *arena,
                                 const struct model_thread *thread, const struct live_block *block)
{
    uint32_t *link = block_table_reserve(&arena->blocks, block->address);
    if (*link)
        link = displace(heap, arena, thread, link);
    struct live_block *record = block_table_add(&arena->blocks, link, block);
    if (interior_wants(&arena->interior, block->size))
        interior_add(&arena->interior, record);
    return record;
}

static void remove_block(struct heap *heap, struct arena *arena, struct heap_thread *own,
                         uint32_t *link, unsigned flags)
{
    const struct live_block *block = block_table_remove(&arena->blocks, link);
    release(heap, arena, block);
    tally_freed_block(heap, arena, own, block, flags);
}

void arena_free_block(struct heap *heap, struct arena *arena, struct model_thread *thread,
                      uint64_t address)
{
    remove_block(heap, arena, heap_thread(heap, thread), block_table_link(&arena->blocks, address),
                 0);
}

void arena_move_block(struct heap *heap, struct arena *arena, uint64_t address, struct arena *heir)
{
    struct live_block old =
        *block_table_remove(&arena->blocks, block_table_link(&arena->blocks, address));
    struct live_block block =
        arena_block(heap, heir, address, old.size, live_block_stack(&old, arena), old.selected);
    block.time = old.time;
    insert(heap, heir, NULL, &block);
    if (!old.selected)
        return;
    struct weight weight = arena_weight(heap, arena, old.size);
    arena_pass_samples(heap, arena);
    arena_pass_samples(heap, heir);
    change_live_bytes(arena, &old, weight, -1);
    add_live_bytes(heir, &block, weight, heap->model->now);
}

static void settle_allocation(struct heap *heap, struct arena *arena,
                              const struct model_thread *thread, uint64_t address)
{
    if (ties_claim_allocation(heap, arena, thread, address))
        remove_block(heap, arena, NULL, block_table_link(&arena->blocks, address), 0);
}

static void count_allocation(struct heap *heap, struct arena *arena, const struct live_block *block)
{
    struct weight weight = arena_weight(heap, arena, block->size);
    arena_pass_samples(heap, arena);
    tally_allocation(arena, block, weight);
    if (arena->sampled) {
        double *tally = arena->sites.list.items[block->origin].tally;
        double variance = weight.count * (weight.count - 1), size = (double)block->size;
        tally[TALLY_ALLOCATIONS_VARIANCE] += variance;
        tally[TALLY_BYTES_VARIANCE] += variance * size * size;
    }
}

// Returns the block's site, or NULL where it is not selected.
static struct site *allocate(struct heap *heap, struct arena *arena, struct model_thread *thread,
                             struct heap_thread *own, uint64_t stack, uint64_t size,
                             uint64_t address)
{
    bool selected = heap_selects(heap, thread);
    struct live_block block = arena_block(heap, arena, address, size, (uint32_t)stack, selected);
    const struct live_block *record = insert(heap, arena, thread, &block);
    own->last[arena != own->arena] = (struct last_allocation){address, block.time, arena->tag};
    if (selected)
        count_allocation(heap, arena, &block);
    if (heap->observers.count)
        announce(heap, arena, record, HEAP_ALLOCATED);
    if (arena->ties.count)
        settle_allocation(heap, arena, thread, address);
    return selected ? &arena->sites.list.items[block.origin] : NULL;
}

static void tally_reallocation(const struct heap *heap, const struct heap_thread *own,
                               struct site *site, uint64_t size)
{
    double count = arena_weight(heap, own->arena, size).count;
    uint64_t old_size = own->resized.block.size;
    site->tally[TALLY_REALLOCATIONS] += count;
    if (own->resize == RESIZE_OF_BLOCK && size > old_size && size - old_size <= old_size / 8) {
        site->tally[TALLY_SMALL_GROWTHS] += count;
        site->tally[TALLY_SMALL_GROWTH_BYTES] += count * (double)old_size;
    }
}

static void charge_sample(const struct heap *heap, struct model_thread *thread,
                          struct heap_thread *own, uint64_t size)
{
    struct weight weight = sample_weight(heap, size);
    double count = weight.count + own->allocation_fraction;
    uint64_t whole = count < 0x1p62 ? (uint64_t)count : 0;
    own->allocation_fraction = whole ? count - (double)whole : 0;
    thread->allocations += whole;
    thread->allocated_bytes += weight.bytes;
}

void heap_on_any_alloc(void *state, struct model_thread *thread, const struct event *event)
{
    struct heap *heap = state;
    struct heap_thread *own = heap_thread(heap, thread);
    uint64_t size = event->alloc.size;
    struct site *site =
        allocate(heap, own->arena, thread, own, event->alloc.stack, size, event->alloc.address);
    if (event->detail == ALLOC_REALLOC && site)
        tally_reallocation(heap, own, site, size);
    own->resize = RESIZE_NONE;
    if (own->arena->sampled) {
        charge_sample(heap, thread, own, size);
    } else {
        thread->allocations++;
        thread->allocated_bytes += size;
    }
}

static void free_block(struct heap *heap, struct arena *arena, struct model_thread *thread,
                       struct heap_thread *own, struct free_call call)
{
    if (arena->ties.count && ties_claim_free(heap, arena, thread, &call))
        return;
    uint32_t *link = arena->blocks.count ? block_table_link(&arena->blocks, call.address) : NULL;
    if (link && *link) {
        remove_block(heap, arena, own, link, call.flags);
        return;
    }
    heap_free_unknown(heap, arena, thread, &call);
    if (call.flags & FREE_BY_REALLOC) {
        own->resize = RESIZE_OF_UNKNOWN;
        own->resized.block = (struct live_block){.address = call.address};
    }
}

void heap_on_any_free(void *state, struct model_thread *thread, const struct event *event)
{
    struct heap_thread *own = heap_thread(state, thread);
    free_block(state, own->arena, thread, own,
               (struct free_call){.address = event->free.address, .flags = event->detail});
}

static void on_suspect_free(void *state, struct model_thread *thread, const struct event *event)
{
    struct heap_thread *own = heap_thread(state, thread);
    model_sight(thread, event);
    free_block(state, own->arena, thread, own,
               (struct free_call){event->free_suspect.address, (uint32_t)event->free_suspect.stack,
                                  event->detail, true});
}

static void restore(struct heap *heap, struct arena *arena, const struct model_thread *thread,
                    const struct undoable_free *freed)
{
    const struct live_block *block = &freed->block;
    insert(heap, arena, thread, block);
    if (block->selected) {
        struct weight weight = arena_weight(heap, arena, block->size);
        arena_pass_samples(heap, arena);
        add_live_bytes(arena, block, weight, heap->model->now);
        if (freed->time >= heap->timeline.start)
            tally_free(heap, arena, block, freed->time, freed->was_temporary, -weight.count);
    }
    announce(heap, arena, block, HEAP_RESTORED);
}

static void on_realloc_failed(void *state, struct model_thread *thread, const struct event *event)
{
    struct heap_thread *own = heap_thread(state, thread);
    if (own->resized.block.address != event->realloc_failed.address)
        return;
    if (own->resize == RESIZE_OF_BLOCK)
        restore(state, own->arena, thread, &own->resized);
    else if (own->resize == RESIZE_OF_UNKNOWN)
        heap_restore_unknown(state, own->arena, thread, own->resized.block.address);
    own->resize = RESIZE_NONE;
}

static struct arena *pool_arena(struct heap *heap, const struct model_thread *thread, uint64_t name)
{
    return heap_arena(heap, thread->process, heap_pool(heap, false, (uint32_t)name));
}

static void on_pool_alloc(void *state, struct model_thread *thread, const struct event *event)
{
    struct arena *arena = pool_arena(state, thread, event->pool_alloc.pool);
    struct heap_thread *own = heap_thread(state, thread);
    struct undoable_free *freed = &own->pool_resize;
    bool is_that_block =
        freed->tag == arena->tag && freed->block.address == event->pool_alloc.address;
    if (event->detail & POOL_RESTORED && is_that_block)
        restore(state, arena, thread, freed);
    else
        allocate(state, arena, thread, own, event->pool_alloc.stack, event->pool_alloc.size,
                 event->pool_alloc.address);
    if (freed->tag == arena->tag)
        *freed = (struct undoable_free){0};
}

static void on_pool_free(void *state, struct model_thread *thread, const struct event *event)
{
    struct heap *heap = state;
    struct arena *arena = pool_arena(heap, thread, event->pool_free.pool);
    struct free_call call = {event->pool_free.address, (uint32_t)event->pool_free.stack, 0, true};
    const struct live_block *block = block_table_find(&arena->blocks, call.address);
    if (block && event->pool_free.size && event->pool_free.size != block->size &&
        !arena->ties.count && thread->process->history_is_whole &&
        model_counts(heap->model, thread))
        heap_add_error(heap, &(struct heap_error){
                                 .kind = HEAP_WRONG_SIZE,
                                 .stack = call.stack,
                                 .allocation_stack = arena_describe(heap, arena, block).stack,
                                 .pool = arena->pool->index,
                                 .pid = thread->process->pid,
                                 .tid = thread->tid,
                                 .address = call.address,
                                 .time = heap->model->now,
                                 .count = 1,
                             });
    struct heap_thread *own = heap_thread(heap, thread);
    if (event->detail & FREE_BY_REALLOC)
        own->pool_resize = block ? (struct undoable_free){*block, heap->model->now, arena->tag,
                                                          is_temporary(arena, own, block, 0)}
                                 : (struct undoable_free){0};
    free_block(heap, arena, thread, own, call);
}

static void on_pool_drop(void *state, struct model_thread *thread, const struct event *event)
{
    struct arena *arena = pool_arena(state, thread, event->pool_drop.pool);
    struct heap_thread *own = heap_thread(state, thread);
    for (struct live_block *block = NULL; (block = block_table_next(&arena->blocks, block));) {
        release(state, arena, block);
        tally_freed_block(state, arena, own, block, 0);
    }
    block_table_free(&arena->blocks);
}

void heap_subscribe(struct heap *heap)
{
    model_subscribe(heap->model, EVENT_FREE_SUSPECT, on_suspect_free, heap);
    model_subscribe(heap->model, EVENT_REALLOC_FAILED, on_realloc_failed, heap);
    model_subscribe(heap->model, EVENT_POOL_ALLOC, on_pool_alloc, heap);
    model_subscribe(heap->model, EVENT_POOL_FREE, on_pool_free, heap);
    model_subscribe(heap->model, EVENT_POOL_DROP, on_pool_drop, heap);
}
