// The heap's figures as every report takes them: worked out once for an analysis, with the
// runtimes' own blocks and the user's suppressions left out of the leaks.
//
//     heap_results_attach(analysis);
//     analysis_run(analysis);
//     const struct heap_summary *summary = heap_results(analysis);
#pragma once

#include "tools/model/heap/heap.h"
#include "tools/model/memory/leaks.h"
#include "tools/report/analysis.h"

struct heap_results;

// Attaches the heap, mappings and resident parts. Exits where a suppression file is wrong.
void heap_results_attach(struct analysis *analysis);
// Lasts with the analysis.
const struct heap_summary *heap_results(struct analysis *analysis);
// malloc's totals; with --match, those of the sites that pass it.
struct heap_figures heap_totals(struct analysis *analysis);
// What leak checks found. Lasts with the analysis.
const struct leaks *heap_leaks(struct analysis *analysis);
// For a table: without a leak check, what cannot be reached is unknown rather than 0.
struct heap_figures heap_shown_figures(struct analysis *analysis, struct heap_figures figures);
// NULL for malloc.
const char *heap_pool_name(struct analysis *analysis, uint32_t pool);
// For analysis_close. Takes NULL too.
void heap_results_destroy(struct heap_results *results);
