// Names of code and locks without lines and addresses, which a rebuild would move.
// The caller frees each name.
#pragma once

#include "tools/report/compare/profile.h"

// "inner < outer", from the caller that matters outward. `frames` is 0 for all.
char *stable_stack_name(const struct profile *profile, uint32_t stack, uint64_t frames);
char *stable_lock_name(const struct profile *profile, const struct lock_row *row);
// Text only: the file and line that the name leaves out, where they are known.
void stable_name_print_line(struct report *report, struct analysis *analysis, uint32_t stack,
                            unsigned indent);
