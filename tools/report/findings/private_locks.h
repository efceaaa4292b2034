// Contention on the C library's own locks, which no hook sees.
#pragma once

#include "tools/report/findings/inquiry.h"

// Adds findings of the inquiry's kind, from the threads' samples.
void find_hot_private_locks(struct inquiry *inquiry);
// Whether one of those is about the lock that this stack waits for.
bool private_lock_is_hot(struct inquiry *inquiry, uint32_t stack);
