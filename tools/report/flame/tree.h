// Stacks merged by their labels, from one trace or from two that are compared.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "runtime/shared/base/map.h"
#include "tools/report/metrics/weights.h"

// A tree of one trace uses FLAME_NEW alone.
enum flame_side { FLAME_NEW, FLAME_OLD, FLAME_SIDES };

enum flame_shape {
    FLAME_INVERTED = 1,   // Grows from the caller that matters outward.
    FLAME_WITH_LINES = 2, // Keeps the lines of a function apart.
};

struct flame_node {
    const char *label; // The tree's own copy.
    uint32_t parent, depth;
    uint64_t self[FLAME_SIDES];
    // From flame_tree_finish. Each stack is as wide as its greater side, so that what has vanished
    // shows too. Siblings lie in the order of their labels.
    uint64_t total[FLAME_SIDES];
    uint64_t start, width;
};

// A zeroed one is empty. Node 0 is the root, and a parent comes before its children.
struct flame_tree {
    ARRAY(struct flame_node) nodes;
    bool has_old;
    ARRAY(char *) labels;
    struct map label_ids, children;
};

// `shape` holds flame_shape flags.
void flame_tree_add(struct flame_tree *tree, enum flame_side side, struct analysis *analysis,
                    const struct weights *weights, unsigned shape);
// Call it after the last addition. The root exists from then on.
void flame_tree_finish(struct flame_tree *tree);
void flame_tree_free(struct flame_tree *tree);

// "outer;inner WEIGHT" lines for flamegraph.pl and speedscope; "OLD NEW" weights for two traces.
void flame_print_folded(FILE *out, const struct flame_tree *tree);
