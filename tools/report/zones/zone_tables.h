// The totals of the `zones` report, as a list or a tree.
#pragma once

#include "tools/model/zones/zones.h"
#include "tools/report/output/table.h"

#define ZONE_VIEW_NAMES "name|tree|location"
enum zone_view { VIEW_BY_NAME, VIEW_TREE, VIEW_BY_LOCATION };

extern const struct column zone_columns[];

// Attaches the zones part, and those that count what happens inside zones.
struct zones *zone_tables_attach(struct analysis *analysis);
// Prints `zones`. Returns the name of the zone that most deserves a closer look, or NULL for none.
const char *zone_tables_print(struct report *report, const struct zones *zones,
                              enum zone_view view);
