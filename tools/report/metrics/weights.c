#include "tools/report/metrics/weights.h"

#include "tools/model/zones/zones.h"
#include "tools/report/stack.h"
#include "tools/text/message.h"

struct weights weights_collect(struct analysis *analysis, const struct metric *metric,
                               const char *subset)
{
    struct weights weights = {analysis, metric, .subset = subset};
    metric->source->weigh(&weights);
    return weights;
}

void weights_add(struct weights *weights, const void *record, struct weighted_stack weighted)
{
    weighted.weight = *(const uint64_t *)((const char *)record + weights->metric->weight);
    weighted.count = *(const uint64_t *)((const char *)record + weights->metric->count);
    if (!weighted.weight || !(weighted.matches || stack_matches(weights->analysis, weighted.stack)))
        return;
    for (size_t index = 0; index < METRIC_LABELS; index++)
        weighted.labels[index] =
            name_pool_add(&weights->labels, text_of(weighted.labels[index] ?: ""));
    *ARRAY_ADD(&weights->stacks) = weighted;
    weights->total += weighted.weight;
}

void weights_free(struct weights *weights)
{
    ARRAY_FREE(&weights->stacks);
    name_pool_free(&weights->labels);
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
    path->labels.count = path->wrappers = 0;
    if (weighted->zone_node) {
        add_zone_labels(analysis, weighted->zone_node, path);
        return;
    }
    const struct symbol_stack *stack = stack_resolve_folded(analysis, weighted->stack);
    path->wrappers = stack->caller;
    if (weighted->root)
        *ARRAY_ADD(&path->labels) = weighted->root;
    if (stack_marker(stack) || !stack->frames.count)
        *ARRAY_ADD(&path->labels) = stack_marker(stack) ?: "[no stack]";
    for (size_t index = stack->frames.count; index-- > 0;) {
        const struct symbol_frame *frame = stack->frames.items[index];
        *ARRAY_ADD(&path->labels) = with_lines ? stack_frame_site(analysis, frame) : frame->label;
    }
}

void weights_warn_of_empty(struct analysis *analysis, const struct metric *metric, const char *what)
{
    const char *reason = metric_why_missing(metric, analysis);
    if (reason)
        analysis_warn(analysis, "%s", reason);
    analysis_warn(analysis, "No stack has any %s, so the %s is empty.", metric->figure.name, what);
}

const char *weights_subset(const struct metric *metric, const char *pool, const char *kind)
{
    if (kind && metric->source != &samples_source)
        message_fail("--kind needs --metric samples");
    if (pool && metric->source != &heap_source)
        message_fail("--pool needs a metric of the heap, not %s", metric->figure.name);
    return pool ?: kind;
}
