// With a large heap, an event would wait for memory up to three times in a row: for its bucket, its
// record and its site. Asking for each one a slice of events earlier hides those waits.
#include "tools/model/heap/state.h"

// With fewer, everything is in the processor's cache anyway.
enum { MANY_RECORDS = 1 << 13 };

// The event's type cannot be predicted, so nothing here branches on it. An event of another type or
// process only fetches something useless.
static void advance(struct upcoming *upcoming, const struct arena *arena, const struct event *event)
{
    const struct block_table *table = &arena->blocks;
    arena_prefetch_site(arena, table->records[upcoming->record].origin);
    upcoming->record = table->buckets[upcoming->bucket];
    PREFETCH(&table->records[upcoming->record]);
    size_t field = (event->type == EVENT_ALLOC) * (sizeof event->alloc / sizeof(uint64_t) - 1);
    const uint32_t *bucket = block_table_bucket(table, event->fields[field]);
    upcoming->bucket = (uint32_t)(bucket - table->buckets);
    PREFETCH(bucket);
}

void heap_prefetch(void *state, const struct event *events)
{
    struct heap *heap = state;
    struct arena *arena = heap->prefetched_arena;
    if (UNLIKELY(!arena || arena->process->id != events->process))
        arena = heap->prefetched_arena =
            map_get_pointer(&heap->arenas_by_pool, map_pair_key(events->process, 0));
    if (!arena || arena->blocks.open_groups < MANY_RECORDS / RECORDS_PER_GROUP)
        return;
    for (unsigned i = 0; i < MODEL_SLICE; i++)
        advance(&arena->upcoming[i], arena, &events[i]);
}
