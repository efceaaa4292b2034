// What a page draws beside the reports' tables: live bytes by site, and histograms.
#pragma once

#include "tools/model/heap/summary.h"
#include "tools/report/html/page.h"

// Adds the member `charts`. The zones and frames parts must be attached.
void page_charts_write(struct page *page, struct analysis *analysis,
                       const struct heap_summary *heap);
