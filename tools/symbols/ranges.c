#include "tools/symbols/ranges.h"

#include "runtime/shared/base/compiler.h"

void ranges_add(struct ranges *ranges, uint64_t start, uint64_t size, const void *value)
{
    if (start + size <= start)
        return;
    *ARRAY_ADD(&ranges->all) = (struct range){.start = start, .end = start + size, .value = value};
    ranges->sorted = false;
}

static int compare_ranges(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->end < b->end) - (a->end > b->end);
}

void ranges_sort(struct ranges *ranges)
{
    if (ranges->sorted)
        return;
    uint64_t reach = 0;
    ARRAY_SORT(&ranges->all, compare_ranges);
    ARRAY_FOR_EACH (range, &ranges->all)
        range->reach = reach = GREATER(reach, range->end);
    ranges->sorted = true;
}

static const struct range *find_before(const struct ranges *ranges, size_t index, uint64_t address)
{
    while (index-- > 0 && ranges->all.items[index].reach > address)
        if (ranges->all.items[index].end > address)
            return &ranges->all.items[index];
    return NULL;
}

const struct range *ranges_find(struct ranges *ranges, uint64_t address)
{
    ranges_sort(ranges);
    size_t low = 0, high = ranges->all.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ranges->all.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return find_before(ranges, low, address);
}

const struct range *ranges_find_next(const struct ranges *ranges, const struct range *previous,
                                     uint64_t address)
{
    return find_before(ranges, (size_t)(previous - ranges->all.items), address);
}

void ranges_free(struct ranges *ranges)
{
    ARRAY_FREE(&ranges->all);
}
