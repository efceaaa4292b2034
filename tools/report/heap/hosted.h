// Growth in Python, JavaScript and Java, whose runtimes hide it in two ways.
//
// They compile a function again and again, and each version has stacks of its own, so one leak
// passes from site to site, and to the caller where the function is inlined. And as they shut down,
// they free even what has leaked.
#pragma once

#include "tools/model/heap/summary.h"
#include "tools/report/analysis.h"

// A copy with only the sites that grow steadily, and with their `outlived_bytes`. The sites of
// generated code that have one caller that matters are one site. It borrows all but `sites`, which
// the caller frees with ARRAY_FREE.
struct heap_summary heap_growing_sites(struct analysis *analysis, const struct heap_summary *heap);
