// The table of what --serve answers. Nothing here knows of sockets.
#pragma once

#include <stdio.h>

#include "tools/report/analysis.h"
#include "tools/report/serve/readings.h"

// Writing finishes the analysis, so it is for a fork that has a copy of its own, and frees nothing.
struct answering {
    struct analysis *analysis;
    FILE *out;
    const struct readings *before; // Or NULL.
    struct readings now;
    uint64_t feed_breaks; // How often the server has had to start afresh.
};

struct served_page {
    const char *path, *description;
    const struct served_profile *profile; // NULL for /metrics.
    unsigned usual_seconds;               // 0 for all time.
};

enum { SERVED_PAGES = 7 };
extern const struct served_page served_pages[SERVED_PAGES];

// Attaches the parts of the model that any page reads.
void served_pages_attach(struct analysis *analysis);
void served_page_write(const struct served_page *page, struct answering *answering);
// Why a recording cannot give the page, or NULL.
const char *served_page_why_missing(const struct served_page *page, struct analysis *analysis);
