#include "tools/report/html/timeline/longest.h"

#include "tools/model/ordering.h"

static int compare_spans(const void *left, const void *right)
{
    const struct kept_span *a = left, *b = right;
    return COMPARE(b->importance, a->importance) ?: COMPARE(a->start, b->start);
}

void longest_trim(struct longest *longest)
{
    ARRAY_SORT(&longest->spans, compare_spans);
    if (longest->spans.count <= longest->limit)
        return;
    longest->spans.count = longest->limit;
    longest->threshold = longest->spans.items[longest->limit - 1].importance + 1;
}

struct kept_span *longest_add(struct longest *longest, uint64_t importance)
{
    if (longest->spans.count >= 2 * longest->limit)
        longest_trim(longest);
    struct kept_span *span = ARRAY_ADD(&longest->spans);
    span->importance = importance;
    return span;
}
