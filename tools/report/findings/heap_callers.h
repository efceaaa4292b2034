// Sites with the same caller that matters are judged together, as that is the one place to change.
#pragma once

#include "tools/report/findings/inquiry.h"

enum {
    LEAST_TO_GROUP = 100, // Naming a stack takes time, so sites with fewer calls are passed over.
    MALLOC_AND_FREE_NS = 30, // A typical cost, only to rank by.
};

struct caller {
    const struct heap_site *heaviest; // Its stack stands for all.
    double heaviest_weight, weight;
    struct heap_figures figures;
    uint64_t largest_size, oldest_age_ns, growth_span_ns, grown_bytes;
};

typedef double site_weigher(struct inquiry *, const struct heap_site *); // 0 for no symptom.
typedef bool caller_judge(struct inquiry *, const struct caller *, struct finding *);

// Adds a finding for the heaviest callers that `judge` fills one in for.
void heap_callers_judge(struct inquiry *inquiry, site_weigher *weigh, caller_judge *judge);
