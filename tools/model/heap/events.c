// The heap part's handlers: what runs for every allocation and free.
#include "tools/model/heap/state.h"

enum { TYPICAL_BLOCK_OVERHEAD = 16 };

ALWAYS_INLINE unsigned bucket_of(uint64_t value)
{
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

ALWAYS_INLINE struct heap_thread *own_thread(struct heap *heap, struct model_thread *thread)
{
    struct heap_thread *own = thread->parts[PART_HEAP];
    return LIKELY(own) ? own : heap_thread_create(heap, thread);
}

NOINLINE static void announce(struct heap *heap, const struct arena *arena,
                              const struct live_block *block, enum heap_change change)
{
    struct heap_block described = arena_describe(heap, arena, block);
    ARRAY_FOR_EACH (each, &heap->observers)
        each->observer(each->context, change, &described);
    if (block->flagged && change == HEAP_FREED)
        ARRAY_FOR_EACH (each, &heap->flag_observers)
            each->observer(each->context, change, &described);
}

// The change may be a negative number, modulo 2^64.
ALWAYS_INLINE void change_live_bytes(struct heap *heap, struct arena *arena, uint32_t index,
                                     uint64_t change)
{
    if (UNLIKELY(heap->model->now >= heap->next_sample))
        heap_pass_samples(heap);
    struct site *site = &arena->sites.list.items[index];
    site_settle_peak(site, arena);
    site->live_bytes += change;
    arena->pool->live.value += change;
    arena->live.value += change;
    arena_mark_changed(arena, index);
}

ALWAYS_INLINE void add_live_bytes(struct heap *heap, struct arena *arena, uint32_t site,
                                  uint64_t bytes)
{
    struct pool *pool = arena->pool;
    change_live_bytes(heap, arena, site, bytes);
    if (arena->live.value > arena->peak_bytes) {
        arena->peak_bytes = arena->live.value;
        arena->peak_time = heap->model->now;
        arena->peak_number++;
    }
    uint64_t footprint = arena->live.value + arena->blocks.count * TYPICAL_BLOCK_OVERHEAD;
    arena->footprint.value = GREATER(arena->footprint.value, footprint);
    if (pool->live.value > pool->peak_bytes) {
        pool->peak_bytes = pool->live.value;
        pool->peak_time = heap->model->now;
    }
}

// The block has left the table.
ALWAYS_INLINE void release(struct heap *heap, struct arena *arena, const struct live_block *block)
{
    if (block->selected)
        change_live_bytes(heap, arena, block->origin,
                          -arena_weight(heap, arena, block->size).bytes);
    if (UNLIKELY(interior_wants(&arena->interior, block)))
        interior_remove(&arena->interior, block);
    if (UNLIKELY(heap->observers.count || block->flagged))
        announce(heap, arena, block, HEAP_FREED);
}

// A sign of -1 takes a free back.
ALWAYS_INLINE void tally_free(struct heap *heap, struct arena *arena,
                              const struct live_block *block, uint64_t time, bool temporary,
                              double sign)
{
    if (!block->selected)
        return;
    struct site *site = &arena->sites.list.items[block->origin];
    double count = sign * arena_weight(heap, arena, block->size).count;
    uint64_t lifetime = live_block_age(block, time);
    site->tally[TALLY_FREES] += count;
    site->tally[TALLY_LIFETIME] += count * (double)(int64_t)lifetime;
    // Not one from before the window, or there could be more temporaries than allocations.
    if (temporary && block->time >= heap->timeline.start)
        site->tally[TALLY_TEMPORARIES] += count;
    arena->pool->lifetimes[bucket_of(lifetime)] += count;
}

ALWAYS_INLINE bool is_temporary(const struct arena *arena, const struct heap_thread *own,
                                const struct live_block *block, unsigned flags)
{
    const struct last_allocation *last = &own->last[arena != own->arena];
    if (UNLIKELY(arena->sampled))
        return flags & FREE_TEMPORARY;
    return last->address == block->address && last->time == block->time && last->tag == arena->tag;
}

ALWAYS_INLINE void count_free(struct heap *heap, struct arena *arena, struct heap_thread *own,
                              const struct live_block *block, unsigned flags)
{
    bool temporary = own && is_temporary(arena, own, block, flags);
    tally_free(heap, arena, block, heap->model->now, temporary, 1);
    *recent_free(heap, block->address) =
        (struct recent_free){block->address, arena->tag, live_block_stack(block, arena)};
    if (own && flags & FREE_BY_REALLOC) {
        own->resize = RESIZE_OF_BLOCK;
        own->resized = *block;
        own->resize_time = heap->model->now;
        own->resized_was_temporary = temporary;
    }
}

void arena_count_free(struct heap *heap, struct arena *arena, struct model_thread *thread,
                      const struct live_block *block, unsigned flags)
{
    count_free(heap, arena, thread ? own_thread(heap, thread) : NULL, block, flags);
}

// Returns the link at which the newer block belongs.
COLD static uint32_t *displace(struct heap *heap, struct arena *arena,
                               const struct model_thread *thread, uint32_t *link)
{
    struct live_block old = *block_table_remove(&arena->blocks, link);
    release(heap, arena, &old);
    ties_add_displaced(heap, arena, thread, &old);
    return block_table_link(&arena->blocks, old.address);
}

ALWAYS_INLINE struct live_block *insert(struct heap *heap, struct arena *arena,
                                        const struct model_thread *thread,
                                        const struct live_block *block)
{
    uint32_t *link = block_table_reserve(&arena->blocks, block->address);
    if (UNLIKELY(*link))
        link = displace(heap, arena, thread, link);
    struct live_block *record = block_table_add(&arena->blocks, link, block);
    if (UNLIKELY(interior_wants(&arena->interior, block)))
        interior_add(&arena->interior, record);
    return record;
}

ALWAYS_INLINE void remove_block(struct heap *heap, struct arena *arena, struct heap_thread *own,
                                uint32_t *link, unsigned flags)
{
    const struct live_block *block = block_table_remove(&arena->blocks, link);
    release(heap, arena, block);
    count_free(heap, arena, own, block, flags);
}

COLD static void settle_allocation(struct heap *heap, struct arena *arena,
                                   const struct model_thread *thread, uint64_t address)
{
    if (ties_claim_allocation(heap, arena, thread, address))
        remove_block(heap, arena, NULL, block_table_link(&arena->blocks, address), 0);
}

ALWAYS_INLINE void tally_allocation(struct heap *heap, struct arena *arena, uint32_t index,
                                    uint64_t size)
{
    struct weight weight = arena_weight(heap, arena, size);
    struct site *site = &arena->sites.list.items[index];
    add_live_bytes(heap, arena, index, weight.bytes);
    arena->pool->activity.value++;
    site->tally[TALLY_ALLOCATIONS] += weight.count;
    site->tally[TALLY_BYTES] += (double)(int64_t)weight.bytes;
    site->largest_size = GREATER(site->largest_size, size);
    arena->pool->sizes[bucket_of(size)] += weight.count;
    if (UNLIKELY(arena->sampled)) {
        double variance = weight.count * (weight.count - 1);
        site->tally[TALLY_ALLOCATIONS_VARIANCE] += variance;
        site->tally[TALLY_BYTES_VARIANCE] += variance * (double)size * (double)size;
    }
}

// Returns the block's site, or NULL where it is not selected.
ALWAYS_INLINE struct site *allocate(struct heap *heap, struct arena *arena,
                                    struct model_thread *thread, struct heap_thread *own,
                                    uint64_t stack, uint64_t size, uint64_t address)
{
    bool selected = thread->selected && thread->in_zone && !heap->skips_totals;
    struct live_block block = arena_block(heap, arena, address, size, (uint32_t)stack, selected);
    const struct live_block *record = insert(heap, arena, thread, &block);
    own->last[arena != own->arena] = (struct last_allocation){address, block.time, arena->tag};
    if (selected)
        tally_allocation(heap, arena, block.origin, block.size);
    if (UNLIKELY(heap->observers.count))
        announce(heap, arena, record, HEAP_ALLOCATED);
    if (UNLIKELY(arena->ties.count))
        settle_allocation(heap, arena, thread, address);
    return selected ? &arena->sites.list.items[block.origin] : NULL;
}

static void tally_reallocation(const struct heap *heap, const struct heap_thread *own,
                               struct site *site, uint64_t size)
{
    double count = arena_weight(heap, own->arena, size).count;
    uint64_t old_size = own->resized.size;
    site->tally[TALLY_REALLOCATIONS] += count;
    if (own->resize == RESIZE_OF_BLOCK && size > old_size && size - old_size <= old_size / 8) {
        site->tally[TALLY_SMALL_GROWTHS] += count;
        site->tally[TALLY_SMALL_GROWTH_BYTES] += count * (double)old_size;
    }
}

COLD static void charge_sample(const struct heap *heap, struct model_thread *thread,
                               struct heap_thread *own, uint64_t size)
{
    struct weight weight = sample_weight(heap, size);
    double count = weight.count + own->allocation_fraction;
    uint64_t whole = count < 0x1p62 ? (uint64_t)count : 0;
    own->allocation_fraction = whole ? count - (double)whole : 0;
    thread->allocations += whole;
    thread->allocated_bytes += weight.bytes;
}

static void on_alloc(void *state, struct model_thread *thread, const struct event *event)
{
    struct heap *heap = state;
    struct heap_thread *own = own_thread(heap, thread);
    uint64_t size = event->alloc.size;
    struct site *site =
        allocate(heap, own->arena, thread, own, event->alloc.stack, size, event->alloc.address);
    if (event->detail == ALLOC_REALLOC && site)
        tally_reallocation(heap, own, site, size);
    own->resize = RESIZE_NONE;
    if (UNLIKELY(own->arena->sampled)) {
        charge_sample(heap, thread, own, size);
    } else {
        thread->allocations++;
        thread->allocated_bytes += size;
    }
}

ALWAYS_INLINE void free_block(struct heap *heap, struct arena *arena, struct model_thread *thread,
                              struct heap_thread *own, struct free_call call)
{
    if (UNLIKELY(arena->ties.count) && ties_claim_free(heap, arena, thread, &call))
        return;
    uint32_t *link = arena->blocks.count ? block_table_link(&arena->blocks, call.address) : NULL;
    if (LIKELY(link && *link)) {
        remove_block(heap, arena, own, link, call.flags);
        return;
    }
    heap_free_unknown(heap, arena, thread, &call);
    if (call.flags & FREE_BY_REALLOC) {
        own->resize = RESIZE_OF_UNKNOWN;
        own->resized = (struct live_block){.address = call.address};
    }
}

static void on_free(void *state, struct model_thread *thread, const struct event *event)
{
    struct heap_thread *own = own_thread(state, thread);
    free_block(state, own->arena, thread, own,
               (struct free_call){.address = event->free.address, .flags = event->detail});
}

static void on_suspect_free(void *state, struct model_thread *thread, const struct event *event)
{
    struct heap_thread *own = own_thread(state, thread);
    free_block(state, own->arena, thread, own,
               (struct free_call){event->free_suspect.address, (uint32_t)event->free_suspect.stack,
                                  event->detail, true});
}

static void restore(struct heap *heap, struct arena *arena, const struct model_thread *thread,
                    const struct undoable_free *freed)
{
    const struct live_block *block = &freed->block;
    insert(heap, arena, thread, block);
    if (block->selected)
        add_live_bytes(heap, arena, block->origin, arena_weight(heap, arena, block->size).bytes);
    if (freed->time >= heap->timeline.start)
        tally_free(heap, arena, block, freed->time, freed->was_temporary, -1);
    announce(heap, arena, block, HEAP_RESTORED);
}

static void on_realloc_failed(void *state, struct model_thread *thread, const struct event *event)
{
    struct heap_thread *own = own_thread(state, thread);
    if (own->resized.address != event->realloc_failed.address)
        return;
    if (own->resize == RESIZE_OF_BLOCK)
        restore(state, own->arena, thread,
                &(struct undoable_free){own->resized, own->resize_time,
                                        .was_temporary = own->resized_was_temporary});
    else if (own->resize == RESIZE_OF_UNKNOWN)
        heap_restore_unknown(state, own->arena, thread, own->resized.address);
    own->resize = RESIZE_NONE;
}

static struct arena *pool_arena(struct heap *heap, const struct model_thread *thread, uint64_t name)
{
    return heap_arena(heap, thread->process, heap_pool(heap, false, (uint32_t)name));
}

static void on_pool_alloc(void *state, struct model_thread *thread, const struct event *event)
{
    struct arena *arena = pool_arena(state, thread, event->pool_alloc.pool);
    struct heap_thread *own = own_thread(state, thread);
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
    struct heap_thread *own = own_thread(heap, thread);
    if (event->detail & FREE_BY_REALLOC)
        own->pool_resize = block ? (struct undoable_free){*block, heap->model->now, arena->tag,
                                                          is_temporary(arena, own, block, 0)}
                                 : (struct undoable_free){0};
    free_block(heap, arena, thread, own, call);
}

static void on_pool_drop(void *state, struct model_thread *thread, const struct event *event)
{
    struct arena *arena = pool_arena(state, thread, event->pool_drop.pool);
    struct heap_thread *own = own_thread(state, thread);
    for (struct live_block *block = NULL; (block = block_table_next(&arena->blocks, block));) {
        release(state, arena, block);
        count_free(state, arena, own, block, 0);
    }
    block_table_free(&arena->blocks);
}

void heap_subscribe(struct heap *heap)
{
    model_subscribe(heap->model, EVENT_ALLOC, on_alloc, heap);
    model_subscribe(heap->model, EVENT_FREE, on_free, heap);
    model_subscribe(heap->model, EVENT_FREE_SUSPECT, on_suspect_free, heap);
    model_subscribe(heap->model, EVENT_REALLOC_FAILED, on_realloc_failed, heap);
    model_subscribe(heap->model, EVENT_POOL_ALLOC, on_pool_alloc, heap);
    model_subscribe(heap->model, EVENT_POOL_FREE, on_pool_free, heap);
    model_subscribe(heap->model, EVENT_POOL_DROP, on_pool_drop, heap);
}
