// A runtime compiles a function again and again, and each version has stacks of its own. One leak
// then passes from site to site, and none of them grows for long.
#pragma once

#include "tools/model/heap/summary.h"
#include "tools/report/analysis.h"

// A copy with only the sites that grow steadily, in which those of generated code that have one
// caller that matters are one site. It borrows all but `sites`, which the caller frees with
// ARRAY_FREE.
struct heap_summary heap_with_tiers_joined(struct analysis *analysis,
                                           const struct heap_summary *heap);
