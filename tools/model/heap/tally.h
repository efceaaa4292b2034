// What an allocation or a free of a selected block adds to its site, its arena and its pool. Those
// that change live bytes need arena_sample_is_due to be false.
#pragma once

#include "tools/model/heap/state.h"

enum { TYPICAL_BLOCK_OVERHEAD = 16 };

// For values below 2^63.
ALWAYS_INLINE unsigned bucket_of(uint64_t value)
{
    return 63 ^ (unsigned)__builtin_clzll(value << 1 | 1);
}

// The sign is 1 or -1.
ALWAYS_INLINE void change_live_bytes(struct arena *arena, const struct live_block *block,
                                     struct weight weight, int sign)
{
    uint32_t index = block->origin;
    uint64_t change = weight.bytes * (uint64_t)sign;
    arena->padded.value += padded_bytes(arena->padding, block->size, weight) * (uint64_t)sign;
    if (lies_apart(arena, block))
        arena->apart.value += change;
    struct site *site = &arena->sites.list.items[index];
    site_settle_peak(site, arena);
    site->live_bytes += change;
    arena->pool->live.value += change;
    arena->live.value += change;
    arena_mark_changed(arena, index);
}

ALWAYS_INLINE void add_live_bytes(struct arena *arena, const struct live_block *block,
                                  struct weight weight, uint64_t now)
{
    struct pool *pool = arena->pool;
    change_live_bytes(arena, block, weight, 1);
    if (arena->live.value > arena->peak_bytes) {
        arena->peak_bytes = arena->live.value;
        arena->peak_time = now;
    }
    uint64_t footprint = arena->live.value + arena->blocks.count * TYPICAL_BLOCK_OVERHEAD;
    arena->footprint.value = GREATER(arena->footprint.value, footprint);
    if (pool->live.value > pool->peak_bytes) {
        pool->peak_bytes = pool->live.value;
        pool->peak_time = now;
        pool->peak_number++;
    }
}

ALWAYS_INLINE void tally_allocation(struct arena *arena, const struct live_block *block,
                                    struct weight weight)
{
    struct site *site = &arena->sites.list.items[block->origin];
    uint64_t size = block->size;
    add_live_bytes(arena, block, weight, block->time);
    arena->pool->activity.value++;
    site->tally[TALLY_ALLOCATIONS] += weight.count;
    site->tally[TALLY_BYTES] += (double)(int64_t)weight.bytes;
    site->largest_size = GREATER(site->largest_size, size);
    arena->pool->sizes[bucket_of(size)] += weight.count;
}

// A negative count takes a free back.
ALWAYS_INLINE void tally_free(const struct heap *heap, struct arena *arena,
                              const struct live_block *block, uint64_t time, bool temporary,
                              double count)
{
    struct site *site = &arena->sites.list.items[block->origin];
    uint64_t lifetime = live_block_age(block, time);
    site->tally[TALLY_FREES] += count;
    site->tally[TALLY_LIFETIME] += count * (double)(int64_t)lifetime;
    // Not one from before the window, or there could be more temporaries than allocations.
    if (temporary && block->time >= heap->timeline.start)
        site->tally[TALLY_TEMPORARIES] += count;
    arena->pool->lifetimes[bucket_of(lifetime)] += count;
}

static inline bool is_temporary(const struct arena *arena, const struct heap_thread *own,
                                const struct live_block *block, unsigned flags)
{
    return arena->sampled ? flags & FREE_TEMPORARY
                          : is_last(&own->last[arena != own->arena], arena, block);
}

// For a block that has left the table. The thread is NULL where unknown.
static inline void tally_freed_block(struct heap *heap, struct arena *arena,
                                     struct heap_thread *own, const struct live_block *block,
                                     unsigned flags)
{
    bool temporary = own && is_temporary(arena, own, block, flags);
    if (block->selected)
        tally_free(heap, arena, block, heap->model->now, temporary,
                   arena_weight(heap, arena, block->size).count);
    heap_remember_free(heap, arena, block);
    if (own && flags & FREE_BY_REALLOC) {
        own->resize = RESIZE_OF_BLOCK;
        own->resized = (struct undoable_free){*block, heap->model->now, arena->tag, temporary};
    }
}
