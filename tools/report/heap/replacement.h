// Tells growth from replacement. Where a cache is filled by one path and refreshed by another, the
// second path's site grows just as fast as the first one's shrinks, and nothing leaks.
#pragma once

#include "tools/model/heap/summary.h"
#include "tools/report/analysis.h"

// Where both sites have the same caller that matters, the growth becomes 0. Where they only have
// the same pool, it stays, but no longer counts as steady.
void replacement_discount(struct analysis *analysis, struct heap_summary *summary);
