// The tables of the `system` report.
#pragma once

#include "tools/model/annotations/system.h"
#include "tools/report/output/table.h"

// The names, in the order of the enum.
#define SYSTEM_TABLE_NAMES "threads|cpus|reasons|wakeups|load|power"
enum system_table {
    SYSTEM_THREADS,
    SYSTEM_CPUS,
    SYSTEM_REASONS,
    SYSTEM_WAKEUPS,
    SYSTEM_LOAD,
    SYSTEM_POWER,
    SYSTEM_ALL_TABLES,
};

extern const struct column system_thread_columns[], system_cpu_columns[];

// Of all tables, CSV gets the first that has rows.
// `thread` is a tid or a name, or NULL for all.
void system_tables_print(struct report *report, const struct system *system, enum system_table only,
                         const char *thread);
