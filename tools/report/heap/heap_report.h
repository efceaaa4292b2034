// The `heap` report, for an analysis that had heap_results_attach.
#pragma once

#include "tools/report/heap/results.h"
#include "tools/report/output/table.h"

extern const struct column heap_site_columns[];

// The whole report: `heap`, `errors`, `sites`, `pools`, `processes`, `sizes`, `lifetimes`,
// `mappings` and `resident`.
void heap_report_print(struct report *report);
// The sites alone, as a main table. Without --top it has `top` rows, in JSON too; 0 is the default.
void heap_sites_print(struct report *report, const char *name, size_t top);
// JSON only: an array with the sites in the order of each of these columns.
void heap_sites_print_by(struct report *report, const char *name, const char *const *sorts,
                         size_t count);
