// What is wrong with a program's locks. Contention counts only where it costs a real part of the
// run, so that a healthy program on a busy machine gets no finding.
#pragma once

#include "tools/report/findings.h"
#include "tools/report/locks/rows.h"

void lock_findings(const struct lock_rows *rows, struct findings *findings);
