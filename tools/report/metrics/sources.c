// The sources of the metrics of the heap, locks, zones and samples.
#include <string.h>

#include "tools/model/annotations/samples.h"
#include "tools/model/zones/zones.h"
#include "tools/report/heap/results.h"
#include "tools/report/locks/rows.h"
#include "tools/report/metrics/weights.h"
#include "tools/report/stack.h"

static void weigh_heap(struct weights *weights)
{
    const char *only = weights->subset;
    ARRAY_FOR_EACH (site, &heap_results(weights->analysis)->sites) {
        const char *pool = heap_pool_name(weights->analysis, site->pool);
        if (only ? pool && strcmp(pool, only) == 0 : !pool)
            weights_add(weights, &site->figures,
                        (struct weighted_stack){site->stack, .labels = {pool ?: "malloc"}});
    }
}

static const char *why_no_heap(struct analysis *analysis)
{
    return analysis->model->info.recorded & RECORD_HEAP ? NULL
                                                        : "malloc was not recorded; see --only.";
}

const struct metric_source heap_source = {NULL,     heap_results_attach,   weigh_heap, why_no_heap,
                                          {"pool"}, SAMPLED_IN_LIGHT_MODE, .hue = 14};

static const char *why_no_check(struct analysis *analysis)
{
    return heap_leaks(analysis)->totals.checks
               ? NULL
               : "No leak check was made of what is selected; see --leak-check.";
}

const struct metric_source leak_check_source = {
    NULL, heap_results_attach, weigh_heap, why_no_check, {"pool"}, .hue = 14};

static void weigh_locks(struct weights *weights)
{
    struct lock_rows *rows = lock_rows_create(weights->analysis);
    bool of_waiters = weights->metric->source == &lock_waiters_source;
    ARRAY_FOR_EACH (row, &rows->list) {
        bool is_named = report_matches(&weights->analysis->options, row->name);
        ARRAY_FOR_EACH (use, of_waiters ? &row->waiters : &row->holders)
            weights_add(
                weights, &use->counts,
                (struct weighted_stack){use->stack, {row->name, row->kind}, .matches = is_named});
    }
    lock_rows_destroy(rows);
}

static const char *why_no_locks(struct analysis *analysis)
{
    return analysis->model->info.recorded & RECORD_LOCKS ? NULL
                                                         : "Locks were not recorded; see --only.";
}

const struct metric_source lock_waiters_source = {
    &locks_part, NULL, weigh_locks, why_no_locks, {"lock", "lock_kind"}, .hue = 182};
const struct metric_source lock_holders_source = {
    &locks_part, NULL, weigh_locks, why_no_locks, {"lock", "lock_kind"}, .hue = 182};

static void weigh_zones(struct weights *weights)
{
    struct analysis *analysis = weights->analysis;
    const struct zones *zones = model_part(analysis->model, PART_ZONES);
    ARRAY(bool) matches = {0}; // By itself or by a zone around it.
    ARRAY_EXTEND(&matches, zones_node_count(zones));
    for (uint32_t id = 1; id < matches.count; id++) {
        const struct zone_node *node = zones_node(zones, id);
        matches.items[id] =
            matches.items[node->parent] ||
            report_matches(&analysis->options, zones_name_text(analysis->catalog, node->name));
        if (matches.items[id])
            weights_add(weights, &node->totals,
                        (struct weighted_stack){.zone_node = id, .matches = true});
    }
    ARRAY_FREE(&matches);
}

const struct metric_source zones_source = {&zones_part, .weigh = weigh_zones, .hue = 84};

static void weigh_samples(struct weights *weights)
{
    const sample_kind_list *kinds =
        samples_kinds(model_part(weights->analysis->model, PART_SAMPLES));
    const char *only = weights->subset;
    ARRAY_FOR_EACH (kind, kinds) {
        const char *name = samples_kind_name(weights->analysis->catalog, kind);
        const char *root = !only && kinds->count > 1 ? name : NULL;
        if (!only || strcmp(name, only) == 0)
            ARRAY_FOR_EACH (site, &kind->sites)
                weights_add(weights, site,
                            (struct weighted_stack){site->stack, {root ?: only}, .root = root});
    }
}

const struct metric_source samples_source = {&samples_part, .weigh = weigh_samples,
                                             .labels = {"kind"}, .hue = 84};
