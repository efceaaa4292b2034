// Lays rows out as text that fits the terminal.
#pragma once

#include "tools/report/output/table.h"

void text_table_print(struct report *report, const struct table *table, const void *const *rows,
                      size_t count);
void text_table_print_record(struct report *report, const struct column *columns,
                             const void *record);
