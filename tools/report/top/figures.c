#include "tools/report/top/figures.h"

#include <string.h>

#include "tools/model/heap/heap.h"
#include "tools/model/locks/locks.h"
#include "tools/model/memory/resident.h"
#include "tools/model/ordering.h"
#include "tools/model/threads/threads.h"
#include "tools/text/message.h"

static const uint64_t GROWTH_TURN_NS = 10000000000;

void top_attach(struct analysis *analysis)
{
    model_attach(analysis->model, &resident_part);
    locks_ignore_order(model_attach(analysis->model, &locks_part));
    model_attach(analysis->model, &threads_part);
}

void top_figures_sample(struct top_figures *figures, const struct model *model)
{
    struct top_history *history = &figures->running_history;
    uint64_t now = model->now;
    if (now < history->next_time)
        return;
    uint64_t bytes = heap_live_bytes(model_part(model, PART_HEAP), NULL);
    uint64_t due = history->count ? (now - history->next_time) / HISTORY_SAMPLE_NS + 1 : 1;
    size_t added = LESSER(due, HISTORY_SAMPLES);
    size_t kept = LESSER(history->count, HISTORY_SAMPLES - added);
    memmove(history->bytes, history->bytes + history->count - kept, kept * sizeof bytes);
    for (history->count = kept; history->count < kept + added; history->count++)
        history->bytes[history->count] = bytes;
    history->next_time = now - now % HISTORY_SAMPLE_NS + HISTORY_SAMPLE_NS;
}

uint64_t top_advance(const struct map *previous, struct map *next, uint64_t key, uint64_t value)
{
    uint64_t before = map_get(previous, key);
    if (value)
        map_put(next, key, value);
    return value > before ? value - before : 0;
}

double top_rate(double amount, uint64_t span_ns)
{
    return span_ns ? amount * 1e9 / (double)span_ns : 0;
}

static char *pool_title(const struct analysis *analysis, const struct heap_summary *summary,
                        const struct heap_site *site)
{
    if (!site->pool)
        return NULL;
    uint32_t name = summary->pools.items[site->pool].name;
    return string_format("[%s] ", name ? catalog_name(analysis->catalog, name) : "pool");
}

static void add_site(struct top_figures *figures, const struct analysis *analysis,
                     const struct heap_summary *summary, const struct heap_site *site,
                     struct top_baseline *next)
{
    const struct top_baseline *previous = &figures->previous;
    const struct heap_figures *counts = &site->figures;
    uint32_t pool = site->pool ? summary->pools.items[site->pool].name + 1 : 0;
    uint64_t key = map_pair_key(pool, site->stack), span = figures->rate_span_ns;
    uint64_t allocations =
        top_advance(&previous->allocations, &next->allocations, key, counts->allocations);
    uint64_t bytes = top_advance(&previous->allocated_bytes, &next->allocated_bytes, key,
                                 counts->allocated_bytes);
    uint64_t growth =
        top_advance(&figures->older.live_bytes, &next->live_bytes, key, counts->current_bytes);
    if (!site->pool) {
        figures->allocation_rate += top_rate((double)allocations, span);
        figures->byte_rate += top_rate((double)bytes, span);
    }
    if (counts->current_allocations || allocations)
        *ARRAY_ADD(&figures->panels[PANEL_SITES]) = (struct top_row){
            {(double)counts->current_bytes, (double)counts->current_allocations,
             top_rate((double)allocations, span), top_rate((double)bytes, span)},
            .title = pool_title(analysis, summary, site),
            .stack = site->stack,
        };
    if (growth && figures->older.time && !analysis->options.metric)
        *ARRAY_ADD(&figures->panels[PANEL_GROWTH]) = (struct top_row){
            {top_rate((double)growth, figures->growth_span_ns), (double)counts->current_bytes},
            .title = pool_title(analysis, summary, site),
            .stack = site->stack,
        };
}

static void add_heap(struct top_figures *figures, struct analysis *analysis,
                     struct top_baseline *next)
{
    struct heap_summary *summary = heap_summarize(model_part(analysis->model, PART_HEAP));
    const struct heap_figures *totals = &summary->pools.items[0].figures;
    figures->live_bytes = totals->current_bytes;
    figures->live_blocks = totals->current_allocations;
    figures->peak_bytes = totals->peak_bytes;
    figures->allocation_rate = figures->byte_rate = 0;
    ARRAY_FOR_EACH (site, &summary->sites)
        add_site(figures, analysis, summary, site, next);
    heap_summary_destroy(summary);
}

static void free_baseline(struct top_baseline *baseline)
{
    map_free(&baseline->live_bytes);
    map_free(&baseline->allocations);
    map_free(&baseline->allocated_bytes);
    map_free(&baseline->waits);
    map_free(&baseline->wait_ns);
    map_free(&baseline->blocked_ns);
    map_free(&baseline->open_wait_ns);
    map_free(&baseline->thread_ns);
    map_free(&baseline->weights);
    *baseline = (struct top_baseline){0};
}

static void free_rows(struct top_figures *figures)
{
    for (unsigned panel = 0; panel < PANEL_COUNT; panel++) {
        ARRAY_FOR_EACH (row, &figures->panels[panel]) {
            ARRAY_FOR_EACH (stack, &row->stacks)
                free(stack->heading);
            ARRAY_FREE(&row->stacks);
            free(row->title);
        }
        ARRAY_FREE(&figures->panels[panel]);
    }
}

// Takes the live bytes out of `next` when a growth baseline is due.
static void turn_growth_baselines(struct top_figures *figures, struct top_baseline *next)
{
    struct top_baseline *due = figures->older.time ? &figures->newer : &figures->older;
    uint64_t last = GREATER(figures->older.time, figures->newer.time);
    if (last && next->time - last < GROWTH_TURN_NS)
        return;
    if (due->time) {
        free_baseline(&figures->older);
        figures->older = figures->newer;
    }
    *due = (struct top_baseline){.time = next->time, .live_bytes = next->live_bytes};
    next->live_bytes = (struct map){0};
}

void top_figures_update(struct top_figures *figures, struct analysis *analysis)
{
    struct top_baseline next = {.time = analysis->model->now};
    if (next.time <= figures->previous.time)
        return;
    free_rows(figures);
    figures->now = next.time;
    figures->rate_span_ns = next.time - figures->previous.time;
    figures->growth_span_ns = figures->older.time ? next.time - figures->older.time : 0;
    figures->history = figures->running_history;
    struct resident_total resident = resident_total(analysis->model);
    figures->resident_bytes = resident.current_bytes;
    figures->resident_peak_bytes = resident.peak_bytes;
    add_heap(figures, analysis, &next);
    top_add_locks(figures, analysis, &next);
    top_add_threads(figures, analysis, &next);
    if (analysis->options.metric)
        top_add_metric(figures, analysis, &next);
    turn_growth_baselines(figures, &next);
    free_baseline(&figures->previous);
    figures->previous = next;
}

// Ties are broken, so that rows do not trade places from one screen to the next.
static int compare_rows(const void *left, const void *right, void *value)
{
    const struct top_row *a = left, *b = right;
    for (unsigned turn = 0; turn < TOP_VALUES; turn++) {
        unsigned index = (*(const unsigned *)value + turn) % TOP_VALUES;
        if (a->values[index] != b->values[index])
            return a->values[index] < b->values[index] ? 1 : -1;
    }
    return COMPARE(a->stack, b->stack);
}

void top_figures_sort(struct top_figures *figures, enum top_panel panel, unsigned value)
{
    top_rows *rows = &figures->panels[panel];
    if (rows->count)
        qsort_r(rows->items, rows->count, sizeof *rows->items, compare_rows, &value);
}

void top_figures_free(struct top_figures *figures)
{
    free_rows(figures);
    free_baseline(&figures->previous);
    free_baseline(&figures->older);
    free_baseline(&figures->newer);
    memset(figures, 0, sizeof *figures);
}
