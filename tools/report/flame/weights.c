#include "tools/report/flame/weights.h"

#include <string.h>

#include "tools/model/annotations/samples.h"
#include "tools/model/locks/locks.h"
#include "tools/model/zones/zones.h"
#include "tools/report/heap/results.h"
#include "tools/report/stack.h"

const struct metric_description metric_descriptions[METRIC_COUNT] = {
    [METRIC_ALLOCATIONS] = {"allocations", "Allocations", "count", human_count,
                            "Width is the number of allocations, whatever their size. A realloc "
                            "counts as one."},
    [METRIC_ALLOCATED_BYTES] = {"allocated_bytes", "Bytes allocated", "bytes", human_bytes,
                                "Width is all the bytes asked for, also those freed again. The "
                                "allocator's overhead is not measured."},
    [METRIC_PEAK_BYTES] = {"peak_bytes", "Bytes at the peak", "bytes", human_bytes,
                           "Width is the bytes live when each process's heap was largest, which "
                           "is not its resident size."},
    [METRIC_LEAKED_BYTES] = {"leaked_bytes", "Bytes leaked", "bytes", human_bytes,
                             "Width is the bytes live at the end, reachable or not, without the C "
                             "and C++ runtimes' own blocks."},
    [METRIC_TEMPORARY_ALLOCATIONS] = {"temporary_allocations", "Temporary allocations", "count",
                                      human_count,
                                      "Width is the number of blocks that were freed before their "
                                      "thread allocated again."},
    [METRIC_WAIT_NS] = {"wait_ns", "Time waiting for locks", "nanoseconds", human_time,
                        "Width is the time that these stacks waited for locks, over all threads. "
                        "Waits on conditions are left out."},
    [METRIC_HOLD_NS] = {"hold_ns", "Time holding locks", "nanoseconds", human_time,
                        "Width is the time that locks taken here were held, whether or not anyone "
                        "waited. Light mode does not measure it."},
    [METRIC_BLOCKED_NS] = {"blocked_ns", "Time keeping others waiting", "nanoseconds", human_time,
                           "Width is the time that other threads waited for locks taken here. "
                           "Waiting while nobody held the lock is left out."},
    [METRIC_ZONE_NS] =
        {"zone_ns", "Time in zones", "nanoseconds", human_time,
         "Frames are nested zones, and width is their wall-clock time, not CPU time."},
    [METRIC_SAMPLES] = {"samples", "Samples", "count", human_count,
                        "Width is the weight of the samples that the program supplied. holdup "
                        "takes none itself."},
};

void weights_attach(struct analysis *analysis, enum metric metric)
{
    if (metric_is_of_heap(metric))
        heap_results_attach(analysis);
    else if (metric == METRIC_ZONE_NS)
        model_attach(analysis->model, &zones_part);
    else if (metric == METRIC_SAMPLES)
        model_attach(analysis->model, &samples_part);
    else
        model_attach(analysis->model, &locks_part);
}

static void add(struct weights *weights, struct weighted_stack weighted)
{
    if (!weighted.weight)
        return;
    *ARRAY_ADD(&weights->stacks) = weighted;
    weights->total += weighted.weight;
}

static struct weighted_stack weigh_site(const struct heap_site *site, enum metric metric)
{
    const struct heap_figures *figures = &site->figures;
    struct weighted_stack weighted = {.stack = site->stack, .count = figures->allocations};
    if (metric == METRIC_ALLOCATIONS) {
        weighted.weight = figures->allocations;
    } else if (metric == METRIC_ALLOCATED_BYTES) {
        weighted.weight = figures->allocated_bytes;
    } else if (metric == METRIC_PEAK_BYTES) {
        weighted.weight = figures->peak_bytes;
        weighted.count = 0;
    } else if (metric == METRIC_LEAKED_BYTES) {
        weighted.weight = figures->leaked_bytes;
        weighted.count = figures->leaked_allocations;
    } else {
        weighted.weight = weighted.count = figures->temporary_allocations;
    }
    return weighted;
}

static void collect_heap(struct analysis *analysis, struct weights *weights, const char *pool)
{
    ARRAY_FOR_EACH (site, &heap_results(analysis)->sites) {
        const char *name = heap_pool_name(analysis, site->pool);
        if ((pool ? name && strcmp(name, pool) == 0 : !name) &&
            stack_matches(analysis, site->stack))
            add(weights, weigh_site(site, weights->metric));
    }
}

static void collect_locks(struct analysis *analysis, struct weights *weights)
{
    const struct locks *locks = model_part(analysis->model, PART_LOCKS);
    ARRAY_FOR_EACH (site, &locks->sites) {
        const struct lock_counts *counts = &(*site)->counts;
        struct weighted_stack weighted = {(*site)->stack, .weight = counts->blocked_ns,
                                          .count = counts->blocking_holds};
        if (weights->metric == METRIC_WAIT_NS) {
            weighted.weight = counts->wait_ns;
            weighted.count = counts->contended;
        } else if (weights->metric == METRIC_HOLD_NS) {
            weighted.weight = counts->hold_ns;
            weighted.count = counts->acquisitions;
        }
        if (stack_matches(analysis, weighted.stack))
            add(weights, weighted);
    }
}

static void collect_zones(struct analysis *analysis, struct weights *weights)
{
    const struct zones *zones = model_part(analysis->model, PART_ZONES);
    ARRAY(bool) matches = {0}; // By itself or by a zone around it.
    ARRAY_EXTEND(&matches, zones_node_count(zones));
    for (uint32_t id = 1; id < matches.count; id++) {
        const struct zone_node *node = zones_node(zones, id);
        matches.items[id] =
            matches.items[node->parent] ||
            report_matches(&analysis->options, zones_name_text(analysis->catalog, node->name));
        if (matches.items[id])
            add(weights, (struct weighted_stack){.zone_node = id,
                                                 .weight = node->totals.self_ns,
                                                 .count = node->totals.count});
    }
    ARRAY_FREE(&matches);
}

static void collect_samples(struct analysis *analysis, struct weights *weights, const char *only)
{
    const sample_kind_list *kinds = samples_kinds(model_part(analysis->model, PART_SAMPLES));
    bool is_mixed = !only && kinds->count > 1;
    ARRAY_FOR_EACH (kind, kinds) {
        const char *name = samples_kind_name(analysis->catalog, kind);
        if (only && strcmp(name, only) != 0)
            continue;
        ARRAY_FOR_EACH (site, &kind->sites)
            if (stack_matches(analysis, site->stack))
                add(weights, (struct weighted_stack){site->stack, 0, is_mixed ? name : NULL,
                                                     site->weight, site->count});
    }
}

struct weights weights_collect(struct analysis *analysis, enum metric metric, const char *subset)
{
    struct weights weights = {.metric = metric};
    if (metric_is_of_heap(metric))
        collect_heap(analysis, &weights, subset);
    else if (metric == METRIC_ZONE_NS)
        collect_zones(analysis, &weights);
    else if (metric == METRIC_SAMPLES)
        collect_samples(analysis, &weights, subset);
    else
        collect_locks(analysis, &weights);
    return weights;
}

void weights_free(struct weights *weights)
{
    ARRAY_FREE(&weights->stacks);
}

static void add_zone_labels(struct analysis *analysis, uint32_t id, struct label_path *path)
{
    const struct zones *zones = model_part(analysis->model, PART_ZONES);
    size_t depth = 0;
    for (uint32_t outer = id; outer; outer = zones_node(zones, outer)->parent)
        depth++;
    ARRAY_EXTEND(&path->labels, depth);
    for (; id; id = zones_node(zones, id)->parent)
        path->labels.items[--depth] =
            zones_name_text(analysis->catalog, zones_node(zones, id)->name);
}

void weights_path(struct analysis *analysis, const struct weighted_stack *weighted, bool with_lines,
                  struct label_path *path)
{
    path->labels.count = 0;
    if (weighted->zone_node) {
        add_zone_labels(analysis, weighted->zone_node, path);
        return;
    }
    const struct symbol_stack *stack = stack_resolve(analysis, weighted->stack);
    if (weighted->root)
        *ARRAY_ADD(&path->labels) = weighted->root;
    if (stack_marker(stack) || !stack->frames.count)
        *ARRAY_ADD(&path->labels) = stack_marker(stack) ?: "[no stack]";
    for (size_t index = stack->frames.count; index-- > 0;) {
        const struct symbol_frame *frame = stack->frames.items[index];
        *ARRAY_ADD(&path->labels) = with_lines ? stack_frame_site(analysis, frame) : frame->label;
    }
}

void weights_warn_if_left_out(struct analysis *analysis, enum metric metric)
{
    if (metric == METRIC_ZONE_NS || metric == METRIC_SAMPLES)
        return;
    bool is_of_heap = metric_is_of_heap(metric);
    if (!(analysis->model->info.recorded & (is_of_heap ? RECORD_HEAP : RECORD_LOCKS)))
        analysis_warn(analysis, "%s not recorded; see --only.",
                      is_of_heap ? "malloc was" : "Locks were");
}
