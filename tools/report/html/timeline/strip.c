#include "tools/report/html/timeline/strip.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/shared/base/memory.h"

enum { HALF = STRIP_BINS / 2, LEVELS = 'z' - 'a' };

static void widen_coverage(struct coverage *coverage)
{
    for (size_t index = 0; index < HALF; index++)
        coverage->bins[index] = coverage->bins[2 * index] + coverage->bins[2 * index + 1];
    memset(coverage->bins + HALF, 0, HALF * sizeof *coverage->bins);
    coverage->shift++;
}

void coverage_spread(struct coverage *coverage, uint64_t start, uint64_t end, uint64_t amount)
{
    if (start > end || (start == end && !amount))
        return;
    if (!coverage->bins)
        coverage->bins = memory_zeroed(STRIP_BINS, sizeof *coverage->bins);
    while (end >> coverage->shift >= STRIP_BINS)
        widen_coverage(coverage);
    uint64_t last = end >> coverage->shift;
    for (uint64_t bin = start >> coverage->shift; bin < last; bin++) {
        uint64_t next = (bin + 1) << coverage->shift;
        uint64_t part = (uint64_t)((unsigned __int128)amount * (next - start) / (end - start));
        coverage->bins[bin] += part;
        amount -= part;
        start = next;
    }
    coverage->bins[last] += amount;
}

void coverage_merge(struct coverage *coverage, const struct coverage *other)
{
    for (uint64_t bin = 0; other->bins && bin < STRIP_BINS; bin++)
        if (other->bins[bin])
            coverage_spread(coverage, bin << other->shift, ((bin + 1) << other->shift) - 1,
                            other->bins[bin]);
}

void coverage_json(struct json *json, const char *key, const struct coverage *coverage)
{
    if (!coverage->bins) {
        json_null(json, key);
        return;
    }
    uint64_t step = (uint64_t)1 << coverage->shift;
    char levels[STRIP_BINS];
    size_t length = 0;
    for (size_t index = 0; index < STRIP_BINS; index++) {
        double share = (double)LESSER(coverage->bins[index], step) / (double)step;
        levels[index] = (char)('a' + (int)ceil(share * LEVELS));
        if (coverage->bins[index])
            length = index + 1;
    }
    json_begin_object(json, key);
    json_number(json, "step", step);
    json_text(json, "levels", (struct text){levels, length});
    json_end_object(json);
}

void coverage_free(struct coverage *coverage)
{
    free(coverage->bins);
    coverage->bins = NULL;
}

static struct curve_bin join(struct curve_bin earlier, struct curve_bin later)
{
    if (!earlier.is_set || !later.is_set)
        return later.is_set ? later : earlier;
    return (struct curve_bin){LESSER(earlier.least, later.least), GREATER(earlier.most, later.most),
                              later.last, true};
}

static void widen_curve(struct curve *curve)
{
    for (size_t index = 0; index < HALF; index++)
        curve->bins[index] = join(curve->bins[2 * index], curve->bins[2 * index + 1]);
    memset(curve->bins + HALF, 0, HALF * sizeof *curve->bins);
    curve->shift++;
}

void curve_set(struct curve *curve, uint64_t time, double value)
{
    while (time >> curve->shift >= STRIP_BINS)
        widen_curve(curve);
    struct curve_bin *bin = &curve->bins[time >> curve->shift];
    *bin = join(*bin, (struct curve_bin){value, value, value, true});
}

void curve_json(struct json *json, const struct curve *curve)
{
    json_number(json, "step", (uint64_t)1 << curve->shift);
    json_begin_array(json, "points");
    for (size_t index = 0; index < STRIP_BINS; index++) {
        const struct curve_bin *bin = &curve->bins[index];
        if (!bin->is_set)
            continue;
        json_begin_array(json, NULL);
        json_number(json, NULL, index);
        json_real(json, NULL, bin->least);
        json_real(json, NULL, bin->most);
        json_real(json, NULL, bin->last);
        json_end_array(json);
    }
    json_end_array(json);
}
