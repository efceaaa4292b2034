#include "tools/report/heap/results.h"

#include "runtime/shared/base/memory.h"
#include "tools/model/memory/holdings.h"
#include "tools/report/heap/replacement.h"
#include "tools/report/heap/suppressions.h"
#include "tools/report/output/table.h"
#include "tools/report/stack.h"

struct heap_results {
    struct suppressions suppressions;
    struct heap_summary *summary;
    struct leaks leaks;
};

void heap_results_attach(struct analysis *analysis)
{
    if (analysis->heap_results)
        return;
    analysis->heap_results = memory_zeroed(1, sizeof *analysis->heap_results);
    const struct string_list *files = &analysis->options.suppressions;
    for (size_t index = 0; index < files->count; index++)
        suppressions_read(&analysis->heap_results->suppressions, files->items[index]);
    model_attach(analysis->model, &holdings_part);
    model_attach(analysis->model, &leaks_part);
}

// A runtime keeps more than this at one site only if the program makes it, as with unclosed files.
enum { MAX_RUNTIME_BYTES = 1 << 20, MAX_GROWING_RUNTIME_BLOCKS = 150 };

static bool is_too_much_for_runtime(const struct heap_site *site)
{
    return site->figures.leaked_bytes > MAX_RUNTIME_BYTES ||
           (site->growth.is_steady &&
            site->figures.leaked_allocations > MAX_GROWING_RUNTIME_BLOCKS);
}

static void suppress_leaks(struct analysis *analysis, struct heap_results *results)
{
    ARRAY_FOR_EACH (site, &results->summary->sites) {
        if (!site->figures.leaked_allocations && site->growth.bytes_per_s <= 0)
            continue;
        if (!analysis->options.runtime_leaks && !is_too_much_for_runtime(site) &&
            runtime_owns_stack(analysis, site->stack))
            heap_summary_suppress(results->summary, site, HEAP_RUNTIME_OWNED);
        else if (suppressions_match(&results->suppressions, analysis, site->stack))
            heap_summary_suppress(results->summary, site, HEAP_SUPPRESSED_BY_USER);
    }
}

// A runtime's block that is lost is a leak like any other, so only the user's suppressions hold.
static void add_unreachable(struct analysis *analysis, struct heap_results *results)
{
    struct heap_figures *totals = &results->summary->pools.items[0].figures;
    results->leaks = leaks_sum(analysis->model);
    ARRAY_FOR_EACH (site, &results->summary->sites) {
        const struct leak_site *found =
            site->pool ? NULL : leaks_find(&results->leaks, site->stack);
        if (!found || !found->blocks ||
            suppressions_match(&results->suppressions, analysis, site->stack))
            continue;
        totals->unreachable_allocations += site->figures.unreachable_allocations = found->blocks;
        totals->unreachable_bytes += site->figures.unreachable_bytes = found->bytes;
    }
}

const struct heap_summary *heap_results(struct analysis *analysis)
{
    struct heap_results *results = analysis->heap_results;
    if (!results->summary) {
        results->summary = heap_conclude(model_part(analysis->model, PART_HEAP));
        suppress_leaks(analysis, results);
        add_unreachable(analysis, results);
        replacement_discount(analysis, results->summary);
    }
    return results->summary;
}

const struct leaks *heap_leaks(struct analysis *analysis)
{
    heap_results(analysis);
    return &analysis->heap_results->leaks;
}

struct heap_figures heap_shown_figures(struct analysis *analysis, struct heap_figures figures)
{
    if (!heap_leaks(analysis)->totals.checks)
        figures.unreachable_allocations = figures.unreachable_bytes = TABLE_UNKNOWN;
    return figures;
}

struct heap_figures heap_totals(struct analysis *analysis)
{
    const struct heap_summary *summary = heap_results(analysis);
    if (!analysis->options.match)
        return summary->pools.items[0].figures;
    struct heap_figures totals = {0};
    for (size_t index = 0; index < summary->sites.count; index++) {
        const struct heap_site *site = &summary->sites.items[index];
        if (site->pool == 0 && stack_matches(analysis, site->stack))
            heap_figures_add(&totals, &site->figures);
    }
    return totals;
}

const char *heap_pool_name(struct analysis *analysis, uint32_t pool)
{
    uint32_t name = heap_results(analysis)->pools.items[pool].name;
    if (pool == 0)
        return NULL;
    return name ? catalog_name(analysis->catalog, name) : "(unnamed)";
}

void heap_results_destroy(struct heap_results *results)
{
    if (!results)
        return;
    suppressions_free(&results->suppressions);
    leaks_free(&results->leaks);
    heap_summary_destroy(results->summary);
    free(results);
}
