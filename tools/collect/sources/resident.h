// The resident size of a whole tree of processes, from what the resident source knows of each.
#pragma once

#include "tools/collect/sources/source.h"

// A zeroed one is ready.
struct resident_tree {
    struct map members;
    uint64_t due, bytes;
};

// In one tick, add each live process, and then note their total where that is due.
void resident_tree_add(struct resident_tree *tree, const struct watched *watched, uint64_t now);
void resident_tree_note(struct resident_tree *tree, struct drain *drain, uint64_t now);
