// Prints an array of the caller's own structs as a table: text that fits the terminal, CSV, or a
// JSON array of objects. It applies --match, --sort and --top.
//
//     static const struct column columns[] = {
//         COLUMN(struct site_row, allocations, COLUMN_COUNT, "allocs"),
//         COLUMN(struct site_row, leaked_bytes, COLUMN_BYTES, "leaked", .estimated = true),
//         COLUMN(struct site_row, stack, COLUMN_STACK, "site"),
//         {0},
//     };
//     table_print(report, &(struct table){"sites", columns, TABLE_ROWS(&rows), .is_main = true});
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tools/report/report.h"

// In a 64-bit unsigned member: null in JSON, empty in CSV and "-" in text. So are NULL and NaN.
#define TABLE_UNKNOWN UINT64_MAX

enum column_kind {
    // uint32_t or uint64_t:
    COLUMN_COUNT,
    COLUMN_BYTES,
    COLUMN_TIME,
    COLUMN_ID, // Printed as it is, and sorted upward: a pid, a line, an index.
    COLUMN_ADDRESS,
    COLUMN_STACK, // A stack's id. Text shows the caller that matters, and its callers beneath.
    // int64_t:
    COLUMN_COUNT_CHANGE,
    COLUMN_BYTES_CHANGE,
    COLUMN_TIME_CHANGE,
    // double:
    COLUMN_REAL,
    COLUMN_SHARE, // 0.5 reads 50.0% in text.
    COLUMN_BYTE_RATE,
    // Others:
    COLUMN_STRING, // const char *
    COLUMN_TEXT,   // struct text
    COLUMN_BOOL,
};

struct column {
    const char *name; // In JSON, in CSV and for --sort. NULL ends the columns.
    size_t offset, size;
    enum column_kind kind;
    const char *title; // In text. NULL leaves the column out of text.
    bool estimated;    // In light mode, text marks it with "~".
    bool optional;     // Text drops it, rightmost first, where the terminal is narrow.
    bool hide_empty;   // Text drops it where every row has 0 or nothing.
    bool text_only;
};

#define COLUMN(type, member, ...)                                                 \
    {                                                                             \
#member, offsetof(type, member), sizeof(__typeof__(((type *)0)->member)), \
            .kind = __VA_ARGS__                                                   \
    }

struct table {
    const char *name; // The key in JSON.
    const struct column *columns;
    const void *rows;
    size_t row_count, row_size;
    // The column to sort by: amounts downward, text and ids upward. NULL keeps the order.
    const char *sort;
    // CSV holds the first main table alone. --match and --top apply to main tables; --sort applies
    // to each table that has such a column. A row matches by any text or frame in it.
    bool is_main;
    bool is_filtered; // The caller has applied --match already.
    // Rows to show without --top. Text shows 10 for 0. JSON and CSV show all, unless `always_top`.
    size_t top;
    bool always_top;
    unsigned indent;
    unsigned stack_depth; // Frames of a stack in text without --depth; 0 means 3.
    const char *if_empty; // Text prints this in place of a table without rows.
    // Optional, for text and JSON: prints lines beneath the row, or adds members to its object.
    // It may print further tables.
    void (*details)(struct report *report, const void *row, void *context);
    void *context;
};

// For an ARRAY of rows.
#define TABLE_ROWS(array) \
    .rows = (array)->items, .row_count = (array)->count, .row_size = sizeof *(array)->items

void table_print(struct report *report, const struct table *table);
// Prints one struct: "title  value" lines in text, and in JSON an object, or members of the
// current object where `name` is NULL. Nothing in CSV.
void table_print_record(struct report *report, const char *name, const struct column *columns,
                        const void *record);
// For a report that streams its CSV: the header, if it is still missing, and then a row.
void table_csv_header(struct report *report, const struct column *columns);
void table_csv_row(struct report *report, const struct column *columns, const void *row);
