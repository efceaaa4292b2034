// Makes one finding of several that have one cause. The one that names the cause stays, takes the
// higher rank, and quotes the others in its evidence.
#pragma once

#include "tools/report/findings/inquiry.h"

// The list must be sorted, and has to be sorted again afterwards.
void findings_merge(struct inquiry *inquiry);
