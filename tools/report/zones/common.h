// What the reports on the API's events share.
#pragma once

#include <stdint.h>

#include "tools/report/report.h"

// Says that there is nothing to show, and why: the filters, or that the program would have to make
// the calls that `how` names. It is part of a text report, and goes to stderr beside CSV or SVG.
void report_no_events(struct report *report, const char *events, const char *how);

// "worker (1234)", or "thread 1234" where `name` is NULL. The caller frees it.
char *thread_label(const char *name, uint32_t tid);
// NULL for NULL. The caller frees it.
char *name_copy(const char *name);
// NULL in place of an empty name.
const char *name_or_null(const struct catalog *catalog, uint64_t name);

struct color_text {
    char text[8];
};

// "#rrggbb", or an empty text for 0, which stands for no colour.
struct color_text color_text(uint32_t color);
// Whether the locale lets a terminal draw block characters.
bool locale_has_blocks(void);

// Like analysis_open, for a report that reads the trace more than once: refuses a pipe.
struct analysis *analysis_open_repeatable(const char *path, const struct report_options *options);
