// The tables of `holdup threads`.
#pragma once

#include "tools/model/threads/threads.h"
#include "tools/report/output/table.h"

extern const struct column thread_time_columns[], cpu_function_columns[];

void thread_tables_print(struct report *report, const struct threads *threads);
