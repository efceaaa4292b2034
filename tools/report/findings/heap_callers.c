#include "tools/report/findings/heap_callers.h"

static void add_to_caller(struct caller *caller, const struct heap_site *site, double weight)
{
    if (weight > caller->heaviest_weight) {
        caller->heaviest = site;
        caller->heaviest_weight = weight;
    }
    caller->weight += weight;
    heap_figures_add(&caller->figures, &site->figures);
    caller->largest_size = GREATER(caller->largest_size, site->largest_size);
    caller->oldest_age_ns = GREATER(caller->oldest_age_ns, site->oldest_age_ns);
    caller->growth_span_ns = GREATER(caller->growth_span_ns, site->growth.span_ns);
    caller->grown_bytes += site->growth.end_bytes;
}

static int compare_callers(const void *left, const void *right)
{
    const struct caller *a = left, *b = right;
    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    return a->heaviest < b->heaviest ? -1 : 1;
}

void heap_callers_judge(struct inquiry *inquiry, site_weigher *weigh, caller_judge *judge)
{
    ARRAY(struct caller) callers = {0};
    struct map numbers = {0};
    for (size_t index = 0; index < inquiry->heap->sites.count; index++) {
        const struct heap_site *site = &inquiry->heap->sites.items[index];
        double weight = weigh(inquiry, site);
        if (!(weight > 0) || !finding_passes_match(inquiry, site->stack))
            continue;
        struct text name = text_of(stack_site(inquiry->analysis, site->stack));
        uint64_t key = hash_bytes(site->pool, name.bytes, name.length);
        if (!map_get(&numbers, key))
            map_put(&numbers, key, callers.count + 1);
        ARRAY_EXTEND(&callers, numbers.count);
        add_to_caller(&callers.items[map_get(&numbers, key) - 1], site, weight);
    }
    ARRAY_SORT(&callers, compare_callers);
    for (size_t index = 0; index < callers.count && finding_has_room(inquiry); index++) {
        struct finding finding = {.stack = callers.items[index].heaviest->stack};
        if (judge(inquiry, &callers.items[index], &finding))
            finding_add(inquiry, &finding);
    }
    ARRAY_FREE(&callers);
    map_free(&numbers);
}
