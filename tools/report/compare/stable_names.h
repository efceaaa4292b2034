// Names of code and locks without lines and addresses, which a rebuild would move.
// The caller frees each result.
#pragma once

#include "tools/report/compare/profile.h"

// "inner < outer", from the caller that matters outward. `frames` is 0 for all.
char *stable_stack_name(const struct profile *profile, uint32_t stack, uint64_t frames);
char *stable_lock_name(const struct profile *profile, const struct lock_row *row);
