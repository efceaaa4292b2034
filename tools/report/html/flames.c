#include "tools/report/html/flames.h"

#include "tools/report/html/tables.h"

enum { MAX_BOXES = 6000 };

void page_flames_attach(struct analysis *analysis)
{
    METRICS_FOR_EACH (metric)
        metric_attach(metric, analysis);
}

struct graph_stacks {
    weighed_nodes nodes;
    ARRAY(uint32_t) numbers; // By a node of the call tree, from 1.
};

static void add_weight(struct graph_stacks *stacks, uint32_t node, int side, uint64_t weight)
{
    ARRAY_EXTEND(&stacks->numbers, node + 1);
    if (!stacks->numbers.items[node]) {
        ARRAY_ADD(&stacks->nodes)->node = node;
        stacks->numbers.items[node] = (uint32_t)stacks->nodes.count;
    }
    stacks->nodes.items[stacks->numbers.items[node] - 1].weights[side] += weight;
}

// Leaves the stacks empty, for the next metric.
static struct pruned_tree take_graph(const struct call_tree *calls, struct graph_stacks *stacks,
                                     bool inverted)
{
    ARRAY_FOR_EACH (stack, &stacks->nodes)
        stacks->numbers.items[stack->node] = 0;
    struct pruned_tree graph = widest_boxes(calls, &stacks->nodes, inverted, MAX_BOXES);
    stacks->nodes.count = 0;
    return graph;
}

void page_flames_build(struct page_flames *flames, struct analysis *analysis, struct analysis *old)
{
    struct analysis *sides[FLAME_SIDES] = {[FLAME_NEW] = analysis, [FLAME_OLD] = old};
    struct graph_stacks plain = {0}, inverted = {0};
    flames->has_old = old;
    struct call_tree calls = call_tree_create(&flames->labels);
    METRICS_FOR_EACH (metric) {
        for (int side = 0; side < FLAME_SIDES && sides[side]; side++) {
            struct weights weights = weights_collect(sides[side], metric, NULL);
            ARRAY_FOR_EACH (stack, &weights.stacks) {
                struct stack_nodes nodes = call_tree_add(&calls, side, sides[side], stack);
                add_weight(&plain, nodes.innermost, side, stack->weight);
                add_weight(&inverted, nodes.caller, side, stack->weight);
            }
            weights_free(&weights);
        }
        if (plain.nodes.count)
            *ARRAY_ADD(&flames->list) = (struct page_flame){
                metric, take_graph(&calls, &plain, false), take_graph(&calls, &inverted, true)};
    }
    ARRAY_FREE(&plain.nodes);
    ARRAY_FREE(&plain.numbers);
    ARRAY_FREE(&inverted.nodes);
    ARRAY_FREE(&inverted.numbers);
    call_tree_free(&calls);
}

static void write_tree(struct page *page, const char *key, const struct pruned_tree *tree,
                       bool has_old)
{
    size_t count = LESSER(tree->nodes.count, page_limit(page, MAX_BOXES));
    json_begin_object(&page->json, key);
    json_bool(&page->json, "is_pruned", tree->is_pruned || count < tree->nodes.count);
    json_begin_array(&page->json, "nodes");
    for (size_t index = 0; index < count; index++) {
        const struct flame_node *node = &tree->nodes.items[index];
        uint64_t numbers[] = {node->parent, page_string(page, node->label), node->start,
                              node->width,  node->total[FLAME_NEW],         node->total[FLAME_OLD]};
        page_numbers(page, NULL, numbers, COUNT_OF(numbers) - (has_old ? 0 : FLAME_SIDES));
    }
    json_end_array(&page->json);
    json_end_object(&page->json);
}

void page_flames_write(struct page *page, const struct page_flames *flames)
{
    struct json *json = &page->json;
    json_begin_array(json, "flames");
    ARRAY_FOR_EACH (flame, &flames->list) {
        json_begin_object(json, NULL);
        json_string(json, "metric", flame->metric->figure.name);
        json_string(json, "title", flame->metric->title);
        json_string(json, "unit", unit_of(flame->metric->figure.name)->name);
        json_string(json, "explanation", flame->metric->explanation);
        write_tree(page, "plain", &flame->plain, flames->has_old);
        write_tree(page, "inverted", &flame->inverted, flames->has_old);
        json_end_object(json);
    }
    json_end_array(json);
}

void page_flames_free(struct page_flames *flames)
{
    ARRAY_FOR_EACH (flame, &flames->list) {
        ARRAY_FREE(&flame->plain.nodes);
        ARRAY_FREE(&flame->inverted.nodes);
    }
    ARRAY_FREE(&flames->list);
    name_pool_free(&flames->labels);
}
