// Prints the slowest instances of a zone.
#pragma once

#include "tools/report/report.h"
#include "tools/report/zones/slowest.h"

// Prints `slowest`. In CSV, which has no room for their contents, each instance is a row.
void slowest_print(struct report *report, const slow_instance_list *instances);
