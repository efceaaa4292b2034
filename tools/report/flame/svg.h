// Draws a flame graph as one SVG file, with zoom and search. A tree of two traces is coloured by
// change: red where it grew, blue where it shrank.
#pragma once

#include "tools/report/flame/tree.h"

struct flame_picture {
    const struct flame_tree *tree; // Finished.
    const struct metric *metric;
    const char *subtitle;
    bool hangs_down; // As is usual for an inverted tree.
    // Their warnings are written beneath the graph. The second is optional.
    struct analysis *analyses[FLAME_SIDES];
};

void flame_print_svg(FILE *out, const struct flame_picture *picture);
