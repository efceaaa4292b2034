// What keeps a site's blocks alive, in words, after a leak check.
#pragma once

#include "tools/report/report.h"

// Such as "the global cache, through blocks from add_bucket (cache.c:12)", which the caller frees.
// NULL where none of the stack's blocks was reached.
char *keepers_sentence(struct analysis *analysis, uint32_t stack);
// A line of text, or the JSON member `kept_by`. Nothing without a leak check. Stack 0 has none.
void keepers_print(struct report *report, uint32_t stack);
