// Sums the cells of arenas into sites.
#include <string.h>

#include "tools/model/heap/state.h"

static struct site *ledger_site(struct ledger *ledger, uint32_t pool, uint32_t stack)
{
    uint64_t key = map_pair_key(pool, stack), number = map_get(&ledger->site_numbers, key);
    if (number)
        return &ledger->sites.items[number - 1];
    map_put(&ledger->site_numbers, key, ledger->sites.count + 1);
    struct site *site = ARRAY_ADD(&ledger->sites);
    *site = (struct site){.stack = stack, .pool = pool, .newest_age = UINT64_MAX};
    return site;
}

void ledger_add_site(struct ledger *ledger, const struct site *site,
                     const struct timeline *timeline)
{
    struct site *sum = ledger_site(ledger, site->pool, site->stack);
    for (unsigned item = 0; item < TALLY_ITEMS; item++)
        sum->tally[item] += site->tally[item];
    sum->largest_size = GREATER(sum->largest_size, site->largest_size);
    sum->peak_bytes += site->peak_bytes;
    sum->leaked_bytes += site->leaked_bytes;
    sum->oldest_age = GREATER(sum->oldest_age, site->oldest_age);
    sum->newest_age = LESSER(sum->newest_age, site->newest_age);
    sum->leaked_blocks += site->leaked_blocks;
    sum->leaked_variance += site->leaked_variance;
    sum->summed_age += site->summed_age;
    series_add(&sum->live, &site->live, timeline);
}

static void add_cell(struct ledger *ledger, const struct heap *heap, const struct arena *arena,
                     const struct cell *cell)
{
    struct site site = {
        .stack = cell->stack,
        .pool = arena->pool->index,
        .largest_size = cell->largest_size,
        .peak_bytes = cell_bytes_at_peak(cell, arena),
        .leaked_bytes = cell->live.value,
        .newest_age = UINT64_MAX,
        .live = gauge_history(&cell->live, &heap->timeline),
    };
    memcpy(site.tally, cell->tally, sizeof site.tally);
    if (arena->process->ended)
        series_set(&site.live, &heap->timeline, heap->model->now, 0);
    ledger_add_site(ledger, &site, &heap->timeline);
    series_free(&site.live);
}

static void add_live_blocks(struct ledger *ledger, const struct heap *heap,
                            const struct arena *arena)
{
    for (struct live_block *block = NULL; (block = block_table_next(&arena->blocks, block));) {
        const struct cell *cell = &arena->cells.items[live_block_cell(block)];
        if (!cell->selected)
            continue;
        struct site *site = ledger_site(ledger, arena->pool->index, cell->stack);
        double count = arena_weight(heap, arena, block->size).count, size = (double)block->size;
        uint64_t age = live_block_age(block, heap->model->now);
        site->leaked_blocks += count;
        site->leaked_variance += count * (count - 1) * size * size;
        site->summed_age += count * (double)age;
        site->oldest_age = GREATER(site->oldest_age, age);
        site->newest_age = LESSER(site->newest_age, age);
    }
}

void ledger_remove_process(struct ledger *ledger, uint32_t id)
{
    uint64_t number = map_remove(&ledger->process_numbers, id);
    if (!number)
        return;
    struct heap_process *process = &ledger->processes.items[number - 1];
    series_free(&process->live);
    series_free(&process->footprint);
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
    ARRAY_FOR_EACH (cell, &arena->cells) {
        if (!cell->selected)
            continue;
        add_cell(ledger, heap, arena, cell);
        allocations += cell->tally[TALLY_ALLOCATIONS];
        bytes += cell->tally[TALLY_BYTES];
    }
    add_live_blocks(ledger, heap, arena);
    if (arena->pool->index == 0 && arena->process->selected)
        ledger_take_process(ledger,
                            (struct heap_process){
                                .process = arena->process->id,
                                .allocations = whole_number(allocations),
                                .allocated_bytes = whole_number(bytes),
                                .peak_bytes = arena->peak_bytes,
                                .peak_time = arena->peak_time,
                                .live_bytes = arena->live.value,
                                .live = gauge_history(&arena->live, &heap->timeline),
                                .footprint = gauge_history(&arena->footprint, &heap->timeline),
                            });
}

void ledger_add_process(struct ledger *ledger, const struct heap_process *process,
                        const struct timeline *timeline)
{
    struct heap_process *copy = ledger_take_process(ledger, *process);
    copy->live = copy->footprint = (struct series){0};
    series_add(&copy->live, &process->live, timeline);
    series_add(&copy->footprint, &process->footprint, timeline);
}

void ledger_free(struct ledger *ledger)
{
    ARRAY_FOR_EACH (site, &ledger->sites)
        series_free(&site->live);
    ARRAY_FOR_EACH (process, &ledger->processes) {
        series_free(&process->live);
        series_free(&process->footprint);
    }
    ARRAY_FREE(&ledger->sites);
    ARRAY_FREE(&ledger->processes);
    map_free(&ledger->site_numbers);
    map_free(&ledger->process_numbers);
}
