// Frames: the time between two marks of a set, or from a start to its end.
//
// Each process marks its own frames; sets of one name are summed up. A frame counts if it lies
// wholly within the window, the thread that ends it is selected, and the filter's zone ran in it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "tools/model/distribution.h"
#include "tools/model/keyed.h"
#include "tools/model/model.h"

enum { FRAMES_DEFAULT_BUDGET_NS = 16666667 };

struct frame_set {
    uint32_t name; // 0 for the default set.
    struct distribution durations;
    uint64_t over_budget;
    bool over_budget_is_estimate; // It was read off a checkpoint's buckets.
    uint64_t unbalanced;          // Starts without an end, and ends without a start.
};

struct frame_instance {
    const struct model_thread *thread; // The one that ended it.
    uint32_t set;                      // A name.
    uint64_t number;                   // From 1, in its process and set, whatever the window.
    uint64_t start, end;
};

// Each function is optional.
struct frame_observer {
    void *context;
    void (*ended)(void *context, const struct frame_instance *frame); // Only those that count.
    // For every frame, after the end of the one before.
    void (*began)(void *context, const struct model_thread *thread, uint32_t set);
};

typedef KEYED(struct frame_set) frame_set_list;

struct frames;

extern const struct model_part frames_part;

// Both only before the first event.
void frames_set_budget(struct frames *frames, uint64_t budget_ns);
void frames_observe(struct frames *frames, const struct frame_observer *observer);

// In the order of first use. Holds sets without a whole frame too.
const frame_set_list *frames_sets(const struct frames *frames);
const char *frames_set_name(const struct catalog *catalog, uint32_t set);
