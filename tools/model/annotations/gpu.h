// GPU contexts and their spans, placed on the CPU's clock by each context's latest calibration.
// A span counts, whole, if it begins in the window.
#pragma once

#include <stdint.h>

#include "tools/model/distribution.h"
#include "tools/model/keyed.h"
#include "tools/model/model.h"

// Times here are on CLOCK_MONOTONIC. Checkpoints hold the next three as words: only append.
struct gpu_interval {
    uint64_t start, end;
};

struct gpu_clock {
    double period_ns;
    uint64_t gpu_time, time; // One moment on both clocks.
    uint64_t calibrations;
    int64_t drift_ns; // The sum of the calibrations' corrections.
};

struct gpu_totals {
    uint64_t spans;
    uint64_t invalid_spans; // They end before they begin, or their context has no usable period.
    uint64_t settled_busy_ns;
    struct gpu_interval extent;
};

struct gpu_zone {
    uint32_t location;
    struct distribution durations;
};

struct gpu_context {
    const struct model_process *process;
    uint64_t id;
    uint32_t name;
    struct gpu_clock clock;
    struct gpu_totals totals;
    KEYED(struct gpu_zone) zones;
    ARRAY(struct gpu_interval) busy; // Sorted and apart: the latest of what the spans cover.
};

struct gpu {
    struct model *model;
    KEYED(struct gpu_context) contexts;
    // Optional, for the caller to set: sees each span that counts.
    void (*observer)(void *context, const struct gpu_context *gpu, uint32_t location,
                     struct gpu_interval span);
    void *observer_context;
};

// model_attach returns a struct gpu.
extern const struct model_part gpu_part;

// The time in which at least one span ran.
uint64_t gpu_busy_ns(const struct gpu_context *context);
