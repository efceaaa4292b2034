// Sums the sites of arenas.
#include "tools/model/heap/state.h"

void ledger_add_site(struct ledger *ledger, const struct site *site, const struct heap *heap)
{
    uint32_t index = site_table_index(&ledger->sites, site->pool, site->stack);
    struct site *sum = &ledger->sites.list.items[index];
    for (unsigned item = 0; item < TALLY_ITEMS; item++)
        sum->tally[item] += site->tally[item];
    sum->largest_size = GREATER(sum->largest_size, site->largest_size);
    sum->peak_bytes = site_peak_bytes(heap, sum) + site_peak_bytes(heap, site);
    sum->peak_number = heap->pools.items[site->pool]->peak_number;
    sum->current_bytes += site->current_bytes;
    sum->current_blocks += site->current_blocks;
    sum->live_bytes += site->live_bytes;
    sum->oldest_age = GREATER(sum->oldest_age, site->oldest_age);
    sum->newest_age = LESSER(sum->newest_age, site->newest_age);
    sum->live_blocks += site->live_blocks;
    sum->live_variance += site->live_variance;
    sum->summed_age += site->summed_age;
    series_add(&sum->live, &site->live, &heap->timeline);
}

static void measure_live_blocks(const struct heap *heap, struct arena *arena)
{
    ARRAY_FOR_EACH (site, &arena->sites.list) {
        site->live_blocks = site->live_variance = site->summed_age = 0;
        site->oldest_age = 0;
        site->newest_age = UINT64_MAX;
    }
    for (struct live_block *block = NULL; (block = block_table_next(&arena->blocks, block));) {
        if (!block->selected)
            continue;
        struct site *site = &arena->sites.list.items[block->origin];
        double count = arena_weight(heap, arena, block->size).count, size = (double)block->size;
        uint64_t age = live_block_age(block, heap->model->now);
        site->live_blocks += count;
        site->live_variance += count * (count - 1) * size * size;
        site->summed_age += count * (double)age;
        site->oldest_age = GREATER(site->oldest_age, age);
        site->newest_age = LESSER(site->newest_age, age);
    }
}

// A process that was started by exec is more often a tool that has done its job than a worker.
static void measure_growth_for_life(const struct heap *heap, const struct arena *arena,
                                    struct site *site)
{
    double *tally = site->tally;
    uint64_t life = heap->model->now - GREATER(arena->process->start_time, heap->timeline.start);
    struct remains remains = {
        .blocks = site->live_blocks,
        .mean_lifetime_ns = tally[TALLY_LIFETIME] / GREATER(tally[TALLY_FREES], 1),
        .oldest_age_ns = (double)site->oldest_age,
        .mean_age_ns = site->summed_age / GREATER(site->live_blocks, 1),
        .newest_age_ns = (double)site->newest_age,
    };
    bool has_grown = arena->process->origin == ORIGIN_FORK && growth_fills_life(&remains, life);
    tally[TALLY_GROWN_PROCESSES] = has_grown;
    tally[TALLY_GROWN_BYTES] = has_grown ? (double)site->live_bytes : 0;
    tally[TALLY_GROWN_NS] = has_grown ? remains.oldest_age_ns : 0;
}

// The smaller table is added to the larger, so the sites of a lone process are never copied.
static void take_sites(struct ledger *ledger, const struct heap *heap, struct arena *arena)
{
    struct site_table rest = arena->sites;
    arena->sites = (struct site_table){0};
    if (rest.list.count > ledger->sites.list.count) {
        struct site_table smaller = ledger->sites;
        ledger->sites = rest;
        rest = smaller;
    }
    ARRAY_FOR_EACH (site, &rest.list)
        ledger_add_site(ledger, site, heap);
    site_table_free(&rest);
}

void heap_process_free(struct heap_process *process)
{
    series_free(&process->live);
    series_free(&process->padded);
    series_free(&process->apart);
    series_free(&process->footprint);
}

void ledger_remove_process(struct ledger *ledger, uint32_t id)
{
    uint64_t number = map_remove(&ledger->process_numbers, id);
    if (!number)
        return;
    struct heap_process *process = &ledger->processes.items[number - 1];
    heap_process_free(process);
    *process = ledger->processes.items[--ledger->processes.count];
    if (number <= ledger->processes.count)
        map_put(&ledger->process_numbers, process->process, number);
}

struct heap_process *ledger_take_process(struct ledger *ledger, struct heap_process process)
{
    ledger_remove_process(ledger, process.process);
    *ARRAY_ADD(&ledger->processes) = process;
    map_put(&ledger->process_numbers, process.process, ledger->processes.count);
    return &ledger->processes.items[ledger->processes.count - 1];
}

void ledger_add_arena(struct ledger *ledger, const struct heap *heap, struct arena *arena)
{
    double allocations = 0, bytes = 0;
    bool is_used = arena->process->origin != ORIGIN_FORK || arena->sites.list.count ||
                   arena->freed_inherited.count;
    arena_record_histories(heap, arena);
    measure_live_blocks(heap, arena);
    ARRAY_FOR_EACH (site, &arena->sites.list) {
        site_settle_peak(site, arena);
        measure_growth_for_life(heap, arena, site);
        site->current_bytes = arena->process->ended ? 0 : site->live_bytes;
        site->current_blocks = arena->process->ended ? 0 : site->live_blocks;
        allocations += site->tally[TALLY_ALLOCATIONS];
        bytes += site->tally[TALLY_BYTES];
        if (arena->process->ended)
            series_set(&site->live, &heap->timeline, heap->model->now, 0);
        else
            ledger_add_site(ledger, site, heap);
    }
    if (arena->process->ended)
        take_sites(ledger, heap, arena);
    if (arena->pool->index == 0 && arena->process->selected && is_used)
        ledger_take_process(ledger,
                            (struct heap_process){
                                .process = arena->process->id,
                                .allocations = whole_number(allocations),
                                .allocated_bytes = whole_number(bytes),
                                .peak_bytes = arena->peak_bytes,
                                .peak_time = arena->peak_time,
                                .live_bytes = arena->live.value,
                                .live = gauge_history(&arena->live, &heap->timeline),
                                .padded = gauge_history(&arena->padded, &heap->timeline),
                                .apart = gauge_history(&arena->apart, &heap->timeline),
                                .footprint = gauge_history(&arena->footprint, &heap->timeline),
                            });
}

void ledger_add_process(struct ledger *ledger, const struct heap_process *process,
                        const struct timeline *timeline)
{
    struct heap_process *copy = ledger_take_process(ledger, *process);
    copy->live = copy->padded = copy->apart = copy->footprint = (struct series){0};
    series_add(&copy->padded, &process->padded, timeline);
    series_add(&copy->apart, &process->apart, timeline);
    series_add(&copy->live, &process->live, timeline);
    series_add(&copy->footprint, &process->footprint, timeline);
}

void ledger_free(struct ledger *ledger)
{
    site_table_free(&ledger->sites);
    ARRAY_FOR_EACH (process, &ledger->processes)
        heap_process_free(process);
    ARRAY_FREE(&ledger->processes);
    map_free(&ledger->process_numbers);
}
