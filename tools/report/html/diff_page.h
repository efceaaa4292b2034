// The page that `holdup diff -f html` writes.
#pragma once

#include "tools/report/compare/comparison.h"

// Both analyses must have had page_flames_attach before they ran. Writes to the new one's output,
// and returns the exit status.
int diff_page_write(const struct comparison *comparison);
