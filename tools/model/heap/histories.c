// Live bytes over time. Handlers change only the values; their histories are brought up to date
// here, at an arena's first change after a sample time.
#include "tools/model/heap/state.h"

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
    if (gauge->changed_at >= timeline_time(&heap->timeline, heap->timeline.count - 1))
        return;
    series_set(&gauge->history, &heap->timeline, gauge->changed_at, gauge->value);
    gauge->changed_at = heap->model->now;
}

void arena_pass_samples(struct heap *heap, struct arena *arena)
{
    if (!arena_sample_is_due(heap, arena))
        return;
    timeline_advance(&heap->timeline, heap->model->now);
    arena->next_sample = timeline_time(&heap->timeline, heap->timeline.count);
    arena_record_histories(heap, arena);
    record_gauge(heap, &arena->live);
    record_gauge(heap, &arena->footprint);
    record_gauge(heap, &arena->padded);
    record_gauge(heap, &arena->apart);
    record_gauge(heap, &arena->pool->live);
    record_gauge(heap, &arena->pool->activity);
}
