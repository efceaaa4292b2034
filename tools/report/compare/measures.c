#include "tools/report/compare/measures.h"

#include <math.h>

// The totals that are not gated follow from the others, or depend too much on the machine's load.
const struct figure measure_types[MEASURE_IDS] = {
    [MEASURE_DURATION] = {NULL, "duration_ns", SCHEDULED},
    [MEASURE_ALLOCATIONS] = {"allocations", "heap.allocations", STEADY, NEEDS_HEAP,
                             .is_gated = true},
    [MEASURE_FREES] = {NULL, "heap.frees", STEADY, NEEDS_HEAP},
    [MEASURE_ALLOCATED_BYTES] = {"allocated_bytes", "heap.allocated_bytes", STEADY, NEEDS_HEAP,
                                 .is_gated = true},
    [MEASURE_TEMPORARY_ALLOCATIONS] = {"temporary_allocations", "heap.temporary_allocations",
                                       STEADY, NEEDS_HEAP},
    [MEASURE_PEAK_BYTES] = {NULL, "heap.peak_bytes", STEADY, NEEDS_HEAP, .is_gated = true},
    // Who is live at the peak depends on just when it comes.
    [MEASURE_PART_OF_PEAK] = {"peak_bytes", NULL, TYPICAL, NEEDS_HEAP},
    [MEASURE_LEAKED_BYTES] = {"leaked_bytes", "heap.leaked_bytes", STEADY, NEEDS_HEAP,
                              .is_gated = true},
    [MEASURE_LEAKED_ALLOCATIONS] = {"leaked_allocations", "heap.leaked_allocations", STEADY,
                                    NEEDS_HEAP},
    [MEASURE_RESIDENT_PEAK] = {NULL, "resident.peak_bytes", TYPICAL, .is_gated = true},
    [MEASURE_RESIDENT_MEAN] = {NULL, "resident.mean_bytes", TYPICAL},
    [MEASURE_RESIDENT_OVERHEAD] = {NULL, "resident.mean_overhead_bytes", TYPICAL, NEEDS_HEAP},
    [MEASURE_RESIDENT_FINAL] = {NULL, "resident.final_bytes", TYPICAL},
    [MEASURE_ACQUISITIONS] = {"acquisitions", "locks.acquisitions", STEADY, NEEDS_HOLDS,
                              .is_gated = true},
    [MEASURE_CONTENDED] = {"contended", "locks.contended", SCHEDULED, NEEDS_WAITS},
    [MEASURE_WAIT] = {"wait_ns", "locks.wait_ns", SCHEDULED, NEEDS_WAITS, .is_gated = true},
    [MEASURE_HOLD] = {"hold_ns", "locks.hold_ns", SCHEDULED, NEEDS_HOLDS},
    [MEASURE_BLOCKED] = {"blocked_ns", NULL, SCHEDULED, NEEDS_WAITS},
    [MEASURE_COUNT] = {"count", NULL, STEADY},
    [MEASURE_TOTAL_TIME] = {"total_ns", NULL, SCHEDULED},
    [MEASURE_MEDIAN] = {"p50_ns", NULL, TYPICAL, .is_a_level = true, .is_gated = true},
    [MEASURE_P99] = {"p99_ns", NULL, EXTREME, .is_a_level = true},
    [MEASURE_OVER_BUDGET] = {"over_budget", NULL, SCHEDULED},
};

const struct figure *measure_type_at(size_t index)
{
    if (index < MEASURE_IDS)
        return &measure_types[index];
    METRICS_FOR_EACH (metric)
        if (metric->figure.total && index-- == MEASURE_IDS)
            return &metric->figure;
    return NULL;
}

bool measure_applies(const struct figure *type, enum profile_subject subject)
{
#define ONE(name) (1U << MEASURE_##name)
    static const uint32_t of_subject[PROFILE_SUBJECTS] = {
        [PROFILE_SITES] = ONE(ALLOCATIONS) | ONE(ALLOCATED_BYTES) | ONE(TEMPORARY_ALLOCATIONS) |
                          ONE(PART_OF_PEAK) | ONE(LEAKED_BYTES) | ONE(LEAKED_ALLOCATIONS),
        [PROFILE_LOCKS] = ONE(ACQUISITIONS) | ONE(CONTENDED) | ONE(WAIT) | ONE(HOLD),
        [PROFILE_HOLDERS] = ONE(ACQUISITIONS) | ONE(HOLD) | ONE(BLOCKED),
        [PROFILE_ZONES] = ONE(ALLOCATIONS) | ONE(ALLOCATED_BYTES) | ONE(WAIT) | ONE(COUNT) |
                          ONE(TOTAL_TIME) | ONE(MEDIAN) | ONE(P99),
        [PROFILE_FRAMES] = ONE(COUNT) | ONE(MEDIAN) | ONE(P99) | ONE(OVER_BUDGET),
    };
    if (subject == PROFILE_TOTALS)
        return type->total;
    for (unsigned id = 0; id < MEASURE_IDS; id++)
        if (type == &measure_types[id])
            return of_subject[subject] >> id & 1;
    return subject == PROFILE_STACKS;
}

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

uint64_t measure_noise(const struct figure *type, uint64_t greater, double variance)
{
    double noise = fmax(noisy_shares[type->steadiness] * (double)greater,
                        noise_floors[type->steadiness][unit_of(type->name ?: type->total)->kind]);
    return whole(fmax(noise, deviations * sqrt(variance)));
}

uint64_t measure_slack(const struct figure *type, uint64_t value, double variance)
{
    return type->steadiness == STEADY ? whole(deviations * sqrt(variance))
                                      : measure_noise(type, value, variance);
}
