#include "tools/report/compare/measures.h"

#include <math.h>

const struct measure_type measure_types[MEASURE_IDS] = {
    [TOTAL_DURATION] = {"duration_ns", UNIT_TIME, SCHEDULED, SOURCE_ALWAYS, true},
    [TOTAL_ALLOCATIONS] = {"heap.allocations", UNIT_COUNT, STEADY, SOURCE_HEAP, true},
    [TOTAL_FREES] = {"heap.frees", UNIT_COUNT, STEADY, SOURCE_HEAP, true},
    [TOTAL_ALLOCATED_BYTES] = {"heap.allocated_bytes", UNIT_BYTES, STEADY, SOURCE_HEAP, true},
    [TOTAL_TEMPORARY_ALLOCATIONS] = {"heap.temporary_allocations", UNIT_COUNT, STEADY, SOURCE_HEAP,
                                     true},
    [TOTAL_PEAK_BYTES] = {"heap.peak_bytes", UNIT_BYTES, STEADY, SOURCE_HEAP, true},
    [TOTAL_LEAKED_BYTES] = {"heap.leaked_bytes", UNIT_BYTES, STEADY, SOURCE_HEAP, true},
    [TOTAL_LEAKED_ALLOCATIONS] = {"heap.leaked_allocations", UNIT_COUNT, STEADY, SOURCE_HEAP, true},
    [TOTAL_RESIDENT_PEAK] = {"resident.peak_bytes", UNIT_BYTES, TYPICAL, SOURCE_ALWAYS, true},
    [TOTAL_RESIDENT_MEAN] = {"resident.mean_bytes", UNIT_BYTES, TYPICAL, SOURCE_ALWAYS, true},
    [TOTAL_RESIDENT_OVERHEAD] = {"resident.mean_overhead_bytes", UNIT_BYTES, TYPICAL, SOURCE_HEAP,
                                 true},
    [TOTAL_RESIDENT_FINAL] = {"resident.final_bytes", UNIT_BYTES, TYPICAL, SOURCE_ALWAYS, true},
    [TOTAL_ACQUISITIONS] = {"locks.acquisitions", UNIT_COUNT, STEADY, SOURCE_HOLDS, true},
    [TOTAL_CONTENDED] = {"locks.contended", UNIT_COUNT, SCHEDULED, SOURCE_WAITS, true},
    [TOTAL_WAIT] = {"locks.wait_ns", UNIT_TIME, SCHEDULED, SOURCE_WAITS, true},
    [TOTAL_HOLD] = {"locks.hold_ns", UNIT_TIME, SCHEDULED, SOURCE_HOLDS, true},
    [MEASURE_ALLOCATIONS] = {"allocations", UNIT_COUNT, STEADY, SOURCE_HEAP, false},
    [MEASURE_ALLOCATED_BYTES] = {"allocated_bytes", UNIT_BYTES, STEADY, SOURCE_HEAP, false},
    [MEASURE_TEMPORARY_ALLOCATIONS] = {"temporary_allocations", UNIT_COUNT, STEADY, SOURCE_HEAP,
                                       false},
    // Who is live at the peak depends on just when it comes.
    [MEASURE_PEAK_BYTES] = {"peak_bytes", UNIT_BYTES, TYPICAL, SOURCE_HEAP, false},
    [MEASURE_LEAKED_BYTES] = {"leaked_bytes", UNIT_BYTES, STEADY, SOURCE_HEAP, false},
    [MEASURE_LEAKED_ALLOCATIONS] = {"leaked_allocations", UNIT_COUNT, STEADY, SOURCE_HEAP, false},
    [MEASURE_ACQUISITIONS] = {"acquisitions", UNIT_COUNT, STEADY, SOURCE_HOLDS, false},
    [MEASURE_CONTENDED] = {"contended", UNIT_COUNT, SCHEDULED, SOURCE_WAITS, false},
    [MEASURE_WAIT] = {"wait_ns", UNIT_TIME, SCHEDULED, SOURCE_WAITS, false},
    [MEASURE_HOLD] = {"hold_ns", UNIT_TIME, SCHEDULED, SOURCE_HOLDS, false},
    [MEASURE_BLOCKED] = {"blocked_ns", UNIT_TIME, SCHEDULED, SOURCE_WAITS, false},
    [MEASURE_COUNT] = {"count", UNIT_COUNT, STEADY, SOURCE_ALWAYS, false},
    [MEASURE_TOTAL_TIME] = {"total_ns", UNIT_TIME, SCHEDULED, SOURCE_ALWAYS, false},
    [MEASURE_MEDIAN] = {"p50_ns", UNIT_TIME, TYPICAL, SOURCE_ALWAYS, true},
    [MEASURE_P99] = {"p99_ns", UNIT_TIME, EXTREME, SOURCE_ALWAYS, true},
    [MEASURE_OVER_BUDGET] = {"over_budget", UNIT_COUNT, SCHEDULED, SOURCE_ALWAYS, false},
};

// Both by steadiness; the second also by unit. docs/compare.md lists them.
static const double noisy_shares[] = {0.02, 0.1, 0.25, 0.5};
static const double noise_floors[][3] = {
    [STEADY] = {[UNIT_COUNT] = 4, [UNIT_BYTES] = 1024},
    [TYPICAL] = {[UNIT_BYTES] = 256 << 10, [UNIT_TIME] = 1e3},
    [SCHEDULED] = {[UNIT_COUNT] = 4, [UNIT_TIME] = 20e6},
    [EXTREME] = {[UNIT_TIME] = 5e6},
};
static const double deviations = 3;

static uint64_t whole(double number)
{
    return number < (double)INT64_MAX ? (uint64_t)number : INT64_MAX;
}

uint64_t measure_noise(const struct measure_type *type, uint64_t greater, double variance)
{
    double noise = fmax(noisy_shares[type->steadiness] * (double)greater,
                        noise_floors[type->steadiness][type->unit]);
    return whole(fmax(noise, deviations * sqrt(variance)));
}

uint64_t measure_slack(const struct measure_type *type, uint64_t value, double variance)
{
    return type->steadiness == STEADY ? whole(deviations * sqrt(variance))
                                      : measure_noise(type, value, variance);
}

static struct human (*const human_units[])(uint64_t) = {human_count, human_bytes, human_time};

struct human measure_human(const struct measure_type *type, uint64_t value)
{
    return human_units[type->unit](value);
}

struct human measure_human_change(const struct measure_type *type, int64_t change)
{
    return human_change(change, human_units[type->unit]);
}
