// Live bytes over time. Handlers change only the values; their histories are brought up to date
// here, once for each sample time that passes.
#include "tools/model/heap/state.h"

void heap_set_timeline(struct heap *heap, struct timeline timeline)
{
    heap->timeline = timeline;
    heap->next_sample = timeline_time(&timeline, timeline.count);
}

// The sites and the ends of their histories are far apart, so the waits for them should overlap.
static void record_sites(const struct heap *heap, const struct arena *arena, struct site **sites,
                         size_t count)
{
    for (size_t i = 0; i < count; i++)
        series_prefetch(&sites[i]->live);
    for (size_t i = 0; i < count; i++)
        series_set(&sites[i]->live, &heap->timeline, arena->live.changed_at, sites[i]->live_bytes);
}

void arena_record_histories(const struct heap *heap, struct arena *arena)
{
    struct site *batch[2 * 64];
    size_t count = 0;
    for (size_t word = 0; word < arena->changed_sites.count; word++) {
        for (uint64_t bits = arena->changed_sites.items[word]; bits; bits &= bits - 1) {
            struct site *site = &arena->sites.list.items[word * 64 + (size_t)__builtin_ctzll(bits)];
            PREFETCH(&site->live_bytes);
            PREFETCH(&site->live);
            batch[count++] = site;
        }
        arena->changed_sites.items[word] = 0;
        if (count >= 64) {
            record_sites(heap, arena, batch, count);
            count = 0;
        }
    }
    record_sites(heap, arena, batch, count);
}

static void record_gauge(const struct heap *heap, struct gauge *gauge)
{
    series_set(&gauge->history, &heap->timeline, gauge->changed_at, gauge->value);
    gauge->changed_at = heap->model->now;
}

void heap_pass_samples(struct heap *heap)
{
    if (!heap_sample_is_due(heap))
        return;
    timeline_advance(&heap->timeline, heap->model->now);
    heap_set_timeline(heap, heap->timeline);
    ARRAY_FOR_EACH (arena, &heap->arenas) {
        arena_record_histories(heap, *arena);
        record_gauge(heap, &(*arena)->live);
        record_gauge(heap, &(*arena)->footprint);
    }
    ARRAY_FOR_EACH (pool, &heap->pools) {
        record_gauge(heap, &(*pool)->live);
        record_gauge(heap, &(*pool)->activity);
    }
}
