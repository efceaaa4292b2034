// Contention on the C library's own locks, which no hook sees.
#pragma once

#include "tools/report/findings/inquiry.h"

// Adds findings of the inquiry's kind, from the threads' samples.
void find_hot_private_locks(struct inquiry *inquiry);
