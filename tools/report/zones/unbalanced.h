// The zones whose beginnings and ends did not pair up.
#pragma once

#include "tools/model/zones/zones.h"
#include "tools/report/report.h"

// Prints `unbalanced`; nothing in text where all is well.
void unbalanced_zones_print(struct report *report, const struct zones *zones);
