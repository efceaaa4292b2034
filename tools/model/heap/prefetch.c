// With a large heap or many stacks, nearly every event would wait for memory twice: for its slot,
// and then for its cell. Asking for a whole batch's worth first lets those waits overlap.
#include "tools/model/heap/state.h"

// Below these, everything is in the processor's cache anyway.
enum { MANY_SLOTS = 1 << 14, MANY_CELLS = 1 << 12, CACHE_LINE = 64 };

// GCC drops a function that does nothing but prefetch, so this adds an effect.
ALWAYS_INLINE void prefetch(const void *address)
{
    __builtin_prefetch(address);
    __asm__ volatile("");
}

ALWAYS_INLINE void prefetch_slot(const struct arena *arena, uint64_t address)
{
    const struct live_block *slot = &arena->blocks.slots[block_table_home(&arena->blocks, address)];
    prefetch(slot);
    prefetch((const char *)slot + CACHE_LINE);
}

// The rest of the tally is seldom used.
ALWAYS_INLINE void prefetch_cell(const struct cell *cell)
{
    prefetch(cell);
    prefetch((const char *)cell + CACHE_LINE);
    prefetch(&cell->tally[TALLY_LIFETIME]);
}

static void prefetch_tables(const struct arena *arena, const struct event *events, size_t count)
{
    const struct map *numbers = &arena->cell_numbers;
    for (const struct event *event = events; event < events + count; event++) {
        if (event->type == EVENT_ALLOC) {
            uint64_t hash = hash_word(map_pair_key(true, (uint32_t)event->alloc.stack));
            prefetch_slot(arena, event->alloc.address);
            prefetch(&numbers->entries[hash & (numbers->capacity - 1)]);
        } else if (event->type == EVENT_FREE) {
            prefetch_slot(arena, event->free.address);
        }
    }
}

static void prefetch_cells(const struct arena *arena, const struct event *events, size_t count)
{
    for (const struct event *event = events; event < events + count; event++) {
        uint64_t number = 0;
        if (event->type == EVENT_ALLOC) {
            number =
                map_get(&arena->cell_numbers, map_pair_key(true, (uint32_t)event->alloc.stack));
        } else if (event->type == EVENT_FREE) {
            const struct live_block *block = block_table_slot(&arena->blocks, event->free.address);
            number = block->used ? live_block_cell(block) + 1 : 0;
        }
        if (number)
            prefetch_cell(&arena->cells.items[number - 1]);
    }
}

// Events of another process in the batch only fetch something useless.
void heap_prefetch(void *state, const struct event *events, size_t count)
{
    const struct heap *heap = state;
    const struct arena *arena =
        map_get_pointer(&heap->arenas_by_pool, map_pair_key(events[count / 2].process, 0));
    if (!arena || !arena->blocks.count)
        return;
    if (arena->blocks.capacity >= MANY_SLOTS || arena->cells.count >= MANY_CELLS)
        prefetch_tables(arena, events, count);
    if (arena->cells.count >= MANY_CELLS)
        prefetch_cells(arena, events, count);
}
