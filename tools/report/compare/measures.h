// The kinds of figure that profiles hold, besides those in the table of metrics.
#pragma once

#include "tools/report/compare/profile.h"

enum measure_id {
    MEASURE_DURATION,
    MEASURE_ALLOCATIONS,
    MEASURE_FREES,
    MEASURE_ALLOCATED_BYTES,
    MEASURE_TEMPORARY_ALLOCATIONS,
    MEASURE_PEAK_BYTES,
    MEASURE_PART_OF_PEAK,
    MEASURE_LEAKED_BYTES,
    MEASURE_LEAKED_ALLOCATIONS,
    MEASURE_RESIDENT_PEAK,
    MEASURE_RESIDENT_MEAN,
    MEASURE_RESIDENT_OVERHEAD,
    MEASURE_RESIDENT_FINAL,
    MEASURE_ACQUISITIONS,
    MEASURE_CONTENDED,
    MEASURE_WAIT,
    MEASURE_HOLD,
    MEASURE_BLOCKED,
    MEASURE_COUNT,
    MEASURE_TOTAL_TIME,
    MEASURE_MEDIAN,
    MEASURE_P99,
    MEASURE_OVER_BUDGET,
    MEASURE_IDS,
};

extern const struct figure measure_types[MEASURE_IDS];

// Those, and then the metrics that have a total. NULL past the last.
const struct figure *measure_type_at(size_t index);
bool measure_applies(const struct figure *type, enum profile_subject subject);

// The least difference that chance alone would seldom give. `variance` is that of the difference.
uint64_t measure_noise(const struct figure *type, uint64_t greater, double variance);
// The part of that which a gate must allow on top of its tolerance: none for an exact count.
uint64_t measure_slack(const struct figure *type, uint64_t value, double variance);
