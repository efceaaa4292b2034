#include "tools/model/heap/summary.h"

#include <math.h>
#include <stdlib.h>

#include "runtime/shared/base/memory.h"
#include "tools/model/heap/growth.h"
#include "tools/model/heap/state.h"
#include "tools/model/ordering.h"

static const double DEVIATIONS_FOR_95_PERCENT = 1.96;

enum { SMALL_BLOCK_BYTES = 16 };

static uint64_t error_of(double variance)
{
    return whole_number(ceil(DEVIATIONS_FOR_95_PERCENT * sqrt(variance)));
}

// The blocks at the peak are gone, but no block has a variance above its size times the distance.
static double peak_variance(const struct heap *heap, uint32_t pool, uint64_t bytes)
{
    const struct recording_info *info = &heap->model->info;
    return info->mode == MODE_LIGHT && pool == 0 ? (double)bytes * (double)info->sample_bytes : 0;
}

// Few samples understate their own variance, and none show no variance at all. This is the far end
// of the score interval, where one more sample would add `step` to the estimate.
static uint64_t widened(uint64_t error, double step)
{
    double half = DEVIATIONS_FOR_95_PERCENT * DEVIATIONS_FOR_95_PERCENT * step / 2;
    return whole_number(half + hypot((double)error, half));
}

static void widen_site_errors(struct heap_figures *figures, const double *tally)
{
    if (!figures->allocations || !figures->allocated_bytes)
        return;
    figures->allocations_error = widened(
        figures->allocations_error, tally[TALLY_ALLOCATIONS_VARIANCE] / tally[TALLY_ALLOCATIONS]);
    figures->allocated_bytes_error =
        widened(figures->allocated_bytes_error, tally[TALLY_BYTES_VARIANCE] / tally[TALLY_BYTES]);
}

// Totals must also allow for the sites that no sample has hit.
static void widen_total_errors(struct heap_figures *totals, const struct heap *heap)
{
    double blocks = sample_weight(heap, SMALL_BLOCK_BYTES).count - 1;
    double bytes = blocks * SMALL_BLOCK_BYTES;
    totals->allocations_error = widened(totals->allocations_error, blocks);
    totals->allocated_bytes_error = widened(totals->allocated_bytes_error, bytes);
    totals->peak_bytes_error = widened(totals->peak_bytes_error, bytes);
    totals->leaked_bytes_error = widened(totals->leaked_bytes_error, bytes);
}

static struct heap_figures figures_of(const struct heap *heap, const struct site *site)
{
    const double *tally = site->tally;
    // A stored checkpoint may have the sum of several processes' peaks.
    uint64_t peak = LESSER(site_peak_bytes(heap, site), heap->pools.items[site->pool]->peak_bytes);
    return (struct heap_figures){
        .allocations = whole_number(tally[TALLY_ALLOCATIONS]),
        .frees = whole_number(tally[TALLY_FREES]),
        .allocated_bytes = whole_number(tally[TALLY_BYTES]),
        .temporary_allocations = whole_number(tally[TALLY_TEMPORARIES]),
        .peak_bytes = peak,
        .current_allocations = whole_number(site->current_blocks),
        .current_bytes = site->current_bytes,
        .leaked_allocations = whole_number(site->live_blocks),
        .leaked_bytes = site->live_bytes,
        .initial_bytes = site->live.initial,
        .reallocations = whole_number(tally[TALLY_REALLOCATIONS]),
        .small_growths = whole_number(tally[TALLY_SMALL_GROWTHS]),
        .small_growth_bytes = whole_number(tally[TALLY_SMALL_GROWTH_BYTES]),
        .allocations_error = error_of(tally[TALLY_ALLOCATIONS_VARIANCE]),
        .allocated_bytes_error = error_of(tally[TALLY_BYTES_VARIANCE]),
        .peak_bytes_error = error_of(peak_variance(heap, site->pool, peak)),
        .leaked_bytes_error = error_of(site->live_variance),
    };
}

// Samples are independent, so errors add as squares.
static uint64_t combined_error(uint64_t left, uint64_t right)
{
    return whole_number(hypot((double)left, (double)right));
}

void heap_figures_add(struct heap_figures *sum, const struct heap_figures *other)
{
    sum->allocations += other->allocations;
    sum->frees += other->frees;
    sum->allocated_bytes += other->allocated_bytes;
    sum->temporary_allocations += other->temporary_allocations;
    sum->peak_bytes += other->peak_bytes;
    sum->leaked_allocations += other->leaked_allocations;
    sum->leaked_bytes += other->leaked_bytes;
    sum->current_allocations += other->current_allocations;
    sum->current_bytes += other->current_bytes;
    sum->suppressed_allocations += other->suppressed_allocations;
    sum->suppressed_bytes += other->suppressed_bytes;
    sum->unreachable_allocations += other->unreachable_allocations;
    sum->unreachable_bytes += other->unreachable_bytes;
    sum->initial_bytes += other->initial_bytes;
    sum->reallocations += other->reallocations;
    sum->small_growths += other->small_growths;
    sum->small_growth_bytes += other->small_growth_bytes;
    sum->allocations_error = combined_error(sum->allocations_error, other->allocations_error);
    sum->allocated_bytes_error =
        combined_error(sum->allocated_bytes_error, other->allocated_bytes_error);
    sum->peak_bytes_error = combined_error(sum->peak_bytes_error, other->peak_bytes_error);
    sum->leaked_bytes_error = combined_error(sum->leaked_bytes_error, other->leaked_bytes_error);
}

static bool is_idle(const struct heap_figures *figures)
{
    return !figures->allocations && !figures->frees && !figures->leaked_allocations &&
           !figures->peak_bytes;
}

static struct growth growth_of(const struct heap *heap, const struct site *site,
                               const uint64_t *activity)
{
    const double *tally = site->tally;
    struct growth growth = growth_measure(&heap->timeline, &site->live, activity, heap->model->now);
    if (!(tally[TALLY_GROWN_PROCESSES] >= 2 && tally[TALLY_GROWN_NS] > 0) ||
        (growth.is_steady && growth.shape == GROWTH_THROUGHOUT))
        return growth;
    return (struct growth){
        .bytes_per_s = tally[TALLY_GROWN_BYTES] * 1e9 / tally[TALLY_GROWN_NS],
        .span_ns = whole_number(tally[TALLY_GROWN_NS] / tally[TALLY_GROWN_PROCESSES]),
        .end_time = heap->model->now,
        .end_bytes = whole_number(tally[TALLY_GROWN_BYTES] / tally[TALLY_GROWN_PROCESSES]),
        .workers = whole_number(tally[TALLY_GROWN_PROCESSES]),
        .shape = GROWTH_IN_WORKERS,
        .is_steady = true,
    };
}

// Takes over the site's series.
static void add_site(struct heap_summary *summary, const struct heap *heap, struct site *site,
                     const uint64_t *activity)
{
    struct heap_figures figures = figures_of(heap, site);
    if (is_idle(&figures))
        return;
    heap_figures_add(&summary->pools.items[site->pool].figures, &figures);
    widen_site_errors(&figures, site->tally);
    *ARRAY_ADD(&summary->sites) = (struct heap_site){
        .stack = site->stack,
        .pool = site->pool,
        .figures = figures,
        .largest_size = site->largest_size,
        .mean_lifetime_ns =
            figures.frees ? whole_number(site->tally[TALLY_LIFETIME] / site->tally[TALLY_FREES])
                          : 0,
        .oldest_age_ns = site->oldest_age,
        .mean_age_ns =
            figures.leaked_allocations ? whole_number(site->summed_age / site->live_blocks) : 0,
        .newest_age_ns = figures.leaked_allocations ? site->newest_age : 0,
        .growth = growth_of(heap, site, activity),
        .live = site->live,
    };
    site->live = (struct series){0};
}

typedef ARRAY(struct site *) site_order;

// `next` is the place of the pool's first site. Returns that of the next pool's first.
static size_t add_pool(struct heap_summary *summary, const struct heap *heap,
                       const struct pool *pool, const site_order *order, size_t next)
{
    struct heap_pool *out = ARRAY_ADD(&summary->pools);
    uint64_t activity[TIMELINE_SAMPLES];
    gauge_sample(&pool->activity, &heap->timeline, activity);
    for (; next < order->count && order->items[next]->pool == pool->index; next++)
        add_site(summary, heap, order->items[next], activity);
    out->name = pool->name;
    out->figures.peak_bytes = pool->peak_bytes;
    out->figures.peak_bytes_error = error_of(peak_variance(heap, pool->index, pool->peak_bytes));
    const struct recording_info *info = &heap->model->info;
    if (info->mode == MODE_LIGHT && info->recorded & RECORD_HEAP && pool->index == 0)
        widen_total_errors(&out->figures, heap);
    out->peak_time = pool->peak_time;
    out->unknown_frees = pool->unknown_frees;
    out->figures.frees += pool->unknown_frees;
    out->missed_frees = pool->missed_frees;
    out->live = gauge_history(&pool->live, &heap->timeline);
    for (unsigned bucket = 0; bucket < HEAP_BUCKETS; bucket++) {
        out->sizes[bucket] = whole_number(pool->sizes[bucket]);
        out->lifetimes[bucket] = whole_number(pool->lifetimes[bucket]);
    }
    return next;
}

static int compare_sites(const void *left, const void *right)
{
    const struct site *a = *(struct site *const *)left, *b = *(struct site *const *)right;
    return COMPARE(map_pair_key(a->pool, a->stack), map_pair_key(b->pool, b->stack));
}

// Stacks are numbered as they first appear, so a lone thread's sites are in order already.
static site_order order_of(const struct site_table *sites)
{
    site_order order = {0};
    bool is_sorted = true;
    ARRAY_EXTEND(&order, sites->list.count);
    for (size_t i = 0; i < order.count; i++) {
        order.items[i] = &sites->list.items[i];
        is_sorted = is_sorted && (!i || compare_sites(&order.items[i - 1], &order.items[i]) < 0);
    }
    if (!is_sorted)
        ARRAY_SORT(&order, compare_sites);
    return order;
}

static int compare_processes(const void *left, const void *right)
{
    const struct heap_process *a = left, *b = right;
    return COMPARE(a->process, b->process);
}

static int compare_errors(const void *left, const void *right)
{
    const struct heap_error *a = left, *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->stack, b->stack);
}

// Uses up the ledger, which holds what has ended.
static struct heap_summary *summarize(struct heap *heap, struct ledger ledger)
{
    struct heap_summary *summary = memory_zeroed(1, sizeof *summary);
    ARRAY_FOR_EACH (arena, &heap->arenas)
        ledger_add_arena(&ledger, heap, *arena);
    site_order order = order_of(&ledger.sites);
    size_t next = 0;
    ARRAY_FOR_EACH (pool, &heap->pools)
        next = add_pool(summary, heap, *pool, &order, next);
    ARRAY_FREE(&order);

    ARRAY_FOR_EACH (process, &ledger.processes)
        *ARRAY_ADD(&summary->processes) = *process;
    ledger.processes.count = 0;
    ARRAY_SORT(&summary->processes, compare_processes);
    ARRAY_FOR_EACH (error, &heap->errors)
        *ARRAY_ADD(&summary->errors) = *error;
    ARRAY_SORT(&summary->errors, compare_errors);
    summary->estimated = heap->model->info.mode == MODE_LIGHT;
    summary->timeline = heap->timeline;
    timeline_advance(&summary->timeline, heap->model->now);
    ledger_free(&ledger);
    return summary;
}

struct heap_summary *heap_summarize(struct heap *heap)
{
    struct ledger ledger = {0};
    ARRAY_FOR_EACH (site, &heap->ended.sites.list)
        ledger_add_site(&ledger, site, heap);
    ARRAY_FOR_EACH (process, &heap->ended.processes)
        ledger_add_process(&ledger, process, &heap->timeline);
    return summarize(heap, ledger);
}

struct heap_summary *heap_conclude(struct heap *heap)
{
    struct ledger ledger = heap->ended;
    heap->ended = (struct ledger){0};
    return summarize(heap, ledger);
}

void heap_summary_destroy(struct heap_summary *summary)
{
    if (!summary)
        return;
    ARRAY_FOR_EACH (site, &summary->sites)
        series_free(&site->live);
    ARRAY_FOR_EACH (pool, &summary->pools)
        series_free(&pool->live);
    ARRAY_FOR_EACH (process, &summary->processes)
        heap_process_free(process);
    ARRAY_FREE(&summary->sites);
    ARRAY_FREE(&summary->pools);
    ARRAY_FREE(&summary->processes);
    ARRAY_FREE(&summary->errors);
    free(summary);
}

static void suppress(struct heap_figures *figures, struct heap_figures leak)
{
    double error = (double)figures->leaked_bytes_error, part = (double)leak.leaked_bytes_error;
    figures->leaked_allocations -= leak.leaked_allocations;
    figures->leaked_bytes -= leak.leaked_bytes;
    figures->suppressed_allocations += leak.leaked_allocations;
    figures->suppressed_bytes += leak.leaked_bytes;
    figures->leaked_bytes_error =
        figures->leaked_bytes ? whole_number(sqrt(fmax(error * error - part * part, 0))) : 0;
}

void heap_summary_suppress(struct heap_summary *summary, struct heap_site *site,
                           enum heap_suppression reason)
{
    suppress(&summary->pools.items[site->pool].figures, site->figures);
    suppress(&site->figures, site->figures);
    site->suppression = reason;
    site->growth = (struct growth){0};
}

const char *heap_error_name(enum heap_error_kind kind)
{
    static const char *const names[HEAP_ERROR_KINDS] = {"double_free", "invalid_free",
                                                        "wrong_size"};
    return names[kind];
}
