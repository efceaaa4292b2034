// The kind of `long_hold` that lasts to the end, by a holder that is alive.
#pragma once

#include "tools/report/findings/inquiry.h"

// For the holder behind most of a lock's waiting, where that never ended.
void endless_hold_judge(struct inquiry *inquiry, const struct lock_row *row,
                        const struct lock_use *holder);
