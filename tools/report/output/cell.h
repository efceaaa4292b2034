// One value of a table: how it is read from its row, compared, and written in each format.
#pragma once

#include "tools/report/output/table.h"
#include "tools/text/units.h"

// Text is aligned to the left, and gives way where the terminal is narrow.
bool cell_is_text(const struct column *column);
// Unknown, zero or without text.
bool cell_is_empty(const struct column *column, const void *row);
uint32_t cell_stack(const struct column *column, const void *row);
// Negative where row `a` is listed first.
int cell_compare(const struct column *column, const void *a, const void *b);
bool cell_matches(struct report *report, const struct column *column, const void *row);

// For people; not escaped. The result may point into `room`.
struct text cell_text(struct report *report, const struct column *column, const void *row,
                      struct human *room);
void cell_json(struct report *report, const struct column *column, const void *row);
void cell_csv(struct report *report, const struct column *column, const void *row);
