// The kinds of figure that profiles hold.
#pragma once

#include "tools/report/compare/profile.h"
#include "tools/text/units.h"

enum measure_id {
    TOTAL_DURATION,
    TOTAL_ALLOCATIONS,
    TOTAL_FREES,
    TOTAL_ALLOCATED_BYTES,
    TOTAL_TEMPORARY_ALLOCATIONS,
    TOTAL_PEAK_BYTES,
    TOTAL_LEAKED_BYTES,
    TOTAL_LEAKED_ALLOCATIONS,
    TOTAL_RESIDENT_PEAK,
    TOTAL_RESIDENT_MEAN,
    TOTAL_RESIDENT_OVERHEAD,
    TOTAL_RESIDENT_FINAL,
    TOTAL_ACQUISITIONS,
    TOTAL_CONTENDED,
    TOTAL_WAIT,
    TOTAL_HOLD,
    MEASURE_ALLOCATIONS,
    MEASURE_ALLOCATED_BYTES,
    MEASURE_TEMPORARY_ALLOCATIONS,
    MEASURE_PEAK_BYTES,
    MEASURE_LEAKED_BYTES,
    MEASURE_LEAKED_ALLOCATIONS,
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

extern const struct measure_type measure_types[MEASURE_IDS];

// The least difference that chance alone would seldom give. `variance` is that of the difference.
uint64_t measure_noise(const struct measure_type *type, uint64_t greater, double variance);
// The part of that which a gate must allow on top of its tolerance: none for an exact count.
uint64_t measure_slack(const struct measure_type *type, uint64_t value, double variance);
struct human measure_human(const struct measure_type *type, uint64_t value);
struct human measure_human_change(const struct measure_type *type, int64_t change);
