#include "tools/report/html/flames.h"

#include "runtime/shared/base/memory.h"
#include "tools/model/ordering.h"
#include "tools/report/html/tables.h"

enum { MAX_BOXES = 6000 };

void page_flames_attach(struct analysis *analysis)
{
    METRICS_FOR_EACH (metric)
        metric_attach(metric, analysis);
}

// A parent is at least as wide as its child and comes before it, so it is kept if the child is.
static int compare_widths(const void *left, const void *right)
{
    const struct flame_node *a = *(const struct flame_node *const *)left;
    const struct flame_node *b = *(const struct flame_node *const *)right;
    return COMPARE(b->width, a->width) ?: COMPARE(a, b);
}

static struct pruned_tree prune(const struct flame_tree *tree, struct name_pool *labels)
{
    // Sorting millions of nodes is slow, and few below this width would be kept.
    uint64_t least_width = tree->nodes.count > MAX_BOXES ? tree->nodes.items[0].width >> 16 : 0;
    ARRAY(const struct flame_node *) widest = {0};
    ARRAY_FOR_EACH (node, &tree->nodes)
        if (node->width >= least_width)
            *ARRAY_ADD(&widest) = node;
    ARRAY_SORT(&widest, compare_widths);
    struct pruned_tree pruned = {.whole_count = tree->nodes.count};
    uint32_t *places = memory_zeroed(tree->nodes.count, sizeof *places);
    for (uint32_t index = 0; index < LESSER(widest.count, (size_t)MAX_BOXES); index++) {
        struct flame_node node = *widest.items[index];
        places[widest.items[index] - tree->nodes.items] = index;
        node.parent = places[node.parent];
        node.label = name_pool_add(labels, text_of(node.label));
        *ARRAY_ADD(&pruned.nodes) = node;
    }
    free(places);
    ARRAY_FREE(&widest);
    return pruned;
}

// A whole tree can have millions of nodes, so there is only one at a time.
static struct pruned_tree build_tree(struct name_pool *labels, struct analysis *const *sides,
                                     const struct weights *weights, unsigned shape)
{
    struct flame_tree tree = {0};
    for (int side = 0; side < FLAME_SIDES && sides[side]; side++)
        flame_tree_add(&tree, side, sides[side], &weights[side], shape);
    flame_tree_finish(&tree);
    struct pruned_tree pruned = prune(&tree, labels);
    flame_tree_free(&tree);
    return pruned;
}

void page_flames_build(struct page_flames *flames, struct analysis *analysis, struct analysis *old)
{
    struct analysis *sides[FLAME_SIDES] = {[FLAME_NEW] = analysis, [FLAME_OLD] = old};
    flames->has_old = old;
    METRICS_FOR_EACH (metric) {
        struct weights weights[FLAME_SIDES] = {0};
        for (int side = 0; side < FLAME_SIDES && sides[side]; side++)
            weights[side] = weights_collect(sides[side], metric, NULL);
        if (weights[FLAME_NEW].total || weights[FLAME_OLD].total)
            *ARRAY_ADD(&flames->list) =
                (struct page_flame){metric, build_tree(&flames->labels, sides, weights, 0),
                                    build_tree(&flames->labels, sides, weights, FLAME_INVERTED)};
        for (int side = 0; side < FLAME_SIDES; side++)
            weights_free(&weights[side]);
    }
}

static void write_tree(struct page *page, const char *key, const struct pruned_tree *tree,
                       bool has_old)
{
    size_t count = LESSER(tree->nodes.count, page_limit(page, MAX_BOXES));
    json_begin_object(&page->json, key);
    json_number(&page->json, "omitted", tree->whole_count - count);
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
