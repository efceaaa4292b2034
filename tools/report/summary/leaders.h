// The few allocation sites and locks that a summary names.
#pragma once

#include "tools/report/summary/summary.h"

extern const struct column summary_site_columns[], summary_lock_columns[];

// Stacks with one caller that matters share a row.
void summary_print_sites(struct report *report, const struct summary *summary);
void summary_print_locks(struct report *report, const struct summary *summary);
