// The findings of deadlocks, and of lock orders that could become one.
#pragma once

#include "tools/report/findings.h"
#include "tools/report/locks/rows.h"

void lock_cycle_findings(const struct lock_rows *rows, struct findings *findings);
