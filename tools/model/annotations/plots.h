// Plots: each process's named values, with their settings, totals and an outline over time.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "tools/model/keyed.h"
#include "tools/model/model.h"

enum { PLOT_MAX_SPANS = 256 };

// Integers are kept apart, since a double cannot hold them all.
struct plot_value {
    double real; // Always set, and finite.
    int64_t integer;
    bool is_integer;
};

struct plot_settings {
    uint32_t unit; // A name.
    uint32_t color;
    unsigned style; // plot_style
};

// The points of one stretch of time.
struct plot_span {
    uint64_t time; // Of the first.
    uint64_t count;
    double least, most, mean, last;
};

struct plot {
    const struct model_process *process;
    uint32_t name;
    uint64_t count;
    uint64_t not_finite; // NaNs and infinities, which are left out of all else.
    struct plot_value first, last, least, most;
    double mean;
    // One for each point, until there are more than PLOT_MAX_SPANS. Not from a checkpoint.
    ARRAY(struct plot_span) spans;
    uint64_t span_ns;
};

// Sees each point that counts, at model->now.
typedef void plot_observer(void *context, const struct plot *plot, struct plot_value value);

typedef KEYED(struct plot) plot_list;

struct plots;

extern const struct model_part plots_part;

void plots_observe(struct plots *plots, plot_observer *observer, void *context);
// In the order of their first points.
const plot_list *plots_all(const struct plots *plots);
struct plot_settings plots_settings(const struct plots *plots, uint32_t name);
