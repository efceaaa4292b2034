// Sums up any length of time in a fixed number of bins, which double in width as time goes on.
// Times count from the window's start.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "tools/report/output/json.h"

enum { STRIP_BINS = 1024 };

// How much of each bin spans cover. A zeroed one is empty.
struct coverage {
    unsigned shift; // A bin is 2^shift ns wide.
    uint64_t *bins;
};

// Spreads an amount evenly. Coverages that are given the same times keep the same bins.
void coverage_spread(struct coverage *coverage, uint64_t start, uint64_t end, uint64_t amount);

static inline void coverage_add(struct coverage *coverage, uint64_t start, uint64_t end)
{
    coverage_spread(coverage, start, end, end - start);
}

void coverage_merge(struct coverage *coverage, const struct coverage *other);
// {step, levels}: a letter for each bin, from "a" for nothing to "z" for all. null if it is empty.
void coverage_json(struct json *json, const char *key, const struct coverage *coverage);
void coverage_free(struct coverage *coverage);

struct curve_bin {
    double least, most, last;
    bool is_set;
};

// A value that holds until it is set again. A zeroed one has no value yet.
struct curve {
    unsigned shift;
    struct curve_bin bins[STRIP_BINS];
};

void curve_set(struct curve *curve, uint64_t time, double value);
// The members `step`, and `points`: [bin, least, most, last] for each bin in which it was set.
void curve_json(struct json *json, const struct curve *curve);
