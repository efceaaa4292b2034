// What the findings about resident memory share.
#pragma once

#include "tools/model/memory/holdings.h"
#include "tools/report/findings/inquiry.h"

typedef void resident_judge(struct inquiry *, const struct model_process *,
                            const struct resident_history *);

// Calls `judge` for each process whose resident size is known, while there is room for a finding.
void resident_judge_each(struct inquiry *inquiry, resident_judge *judge);

// The kinds of steady growth that the sizes of blocks do not show.
void find_growing_mappings(struct inquiry *inquiry);
void find_growing_overhead(struct inquiry *inquiry);
void find_unexplained_growth(struct inquiry *inquiry);
