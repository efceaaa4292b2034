#include "tools/report/output/table.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/shared/base/memory.h"
#include "tools/model/ordering.h"
#include "tools/report/output/cell.h"
#include "tools/report/output/text_table.h"
#include "tools/report/stack.h"
#include "tools/text/escape.h"

enum { DEFAULT_TEXT_ROWS = 10 };

static const struct column *find_column(const struct column *columns, const char *name)
{
    for (const struct column *column = columns; name && column->name; column++)
        if (strcmp(column->name, name) == 0)
            return column;
    return NULL;
}

static bool row_matches(struct report *report, const struct table *table, const void *row)
{
    if (!report->options->match || !table->is_main || table->is_filtered)
        return true;
    for (const struct column *column = table->columns; column->name; column++)
        if (cell_matches(report, column, row))
            return true;
    return false;
}

// Ties keep the caller's order.
static int compare_rows(const void *a, const void *b, void *column)
{
    const char *first = *(const void *const *)a, *second = *(const void *const *)b;
    return cell_compare(column, first, second) ?: COMPARE(first, second);
}

// Puts the first `wanted` rows in order, and loses the rest. For a few of many that is far quicker
// than a whole sort, since most rows fall behind the last of those that are sorted already.
static void sort_rows(const void **rows, size_t count, size_t wanted, const struct column *column)
{
    size_t kept = 0;
    bool has_last = false;
    for (size_t index = 0; wanted && index < count; index++) {
        if (has_last && compare_rows(&rows[index], &rows[wanted - 1], (void *)column) > 0)
            continue;
        rows[kept++] = rows[index];
        if (kept < 2 * wanted)
            continue;
        qsort_r(rows, kept, sizeof *rows, compare_rows, (void *)column);
        kept = wanted;
        has_last = true;
    }
    qsort_r(rows, kept, sizeof *rows, compare_rows, (void *)column);
}

static size_t row_limit(const struct report *report, const struct table *table)
{
    if (report->options->has_top && table->is_main)
        return report->options->top ?: SIZE_MAX;
    if (report->options->has_top && report->options->top == 0)
        return SIZE_MAX;
    if (report->format == FORMAT_TEXT || table->always_top)
        return table->top ?: DEFAULT_TEXT_ROWS;
    return SIZE_MAX;
}

static void print_members(struct report *report, const struct column *columns, const void *row)
{
    for (const struct column *column = columns; column->name; column++)
        if (!column->text_only)
            cell_json(report, column, row);
}

static void print_json(struct report *report, const struct table *table, const void **rows,
                       size_t count)
{
    json_begin_array(report->json, table->name);
    for (size_t index = 0; index < count; index++) {
        json_begin_object(report->json, NULL);
        print_members(report, table->columns, rows[index]);
        if (table->details)
            table->details(report, rows[index], table->context);
        json_end_object(report->json);
    }
    json_end_array(report->json);
}

static void print_text(struct report *report, const struct table *table, const void **rows,
                       size_t shown, size_t count)
{
    if (shown)
        text_table_print(report, table, rows, shown);
    else if (table->row_count)
        report_line(report, table->indent, STYLE_DIM, "Nothing passes --match.");
    else if (table->if_empty)
        report_paragraph(report, table->indent, STYLE_DIM, "%s", table->if_empty);
    if (shown < count)
        report_line(report, table->indent, STYLE_DIM, "... and %s more%s",
                    human_exact(count - shown).text, table->is_main ? " (--top 0 lists all)" : "");
}

void table_print(struct report *report, const struct table *table)
{
    if (report->format == FORMAT_CSV && (!table->is_main || report->has_csv_header))
        return;
    const void **rows = memory_zeroed(table->row_count + 1, sizeof *rows);
    size_t count = 0;
    for (size_t index = 0; index < table->row_count; index++) {
        const void *row = (const char *)table->rows + index * table->row_size;
        if (row_matches(report, table, row))
            rows[count++] = row;
    }
    const struct column *sort = find_column(table->columns, report->options->sort)
                                    ?: find_column(table->columns, table->sort);
    size_t shown = LESSER(count, row_limit(report, table));
    if (report->most_rows)
        shown = LESSER(shown, report->most_rows);
    if (sort)
        sort_rows(rows, count, shown, sort);
    if (report->json) {
        print_json(report, table, rows, shown);
    } else if (report->format == FORMAT_TEXT) {
        print_text(report, table, rows, shown, count);
    } else if (report->format == FORMAT_CSV) {
        table_csv_header(report, table->columns);
        for (size_t index = 0; index < shown; index++)
            table_csv_row(report, table->columns, rows[index]);
    }
    free(rows);
}

void table_print_record(struct report *report, const char *name, const struct column *columns,
                        const void *record)
{
    if (report->format == FORMAT_TEXT)
        text_table_print_record(report, columns, record);
    if (!report->json)
        return;
    if (name)
        json_begin_object(report->json, name);
    print_members(report, columns, record);
    if (name)
        json_end_object(report->json);
}

// A stack takes two fields: NAME_site, the caller that matters, is the one to group by.
void table_csv_header(struct report *report, const struct column *columns)
{
    if (report->has_csv_header)
        return;
    report->has_csv_header = true;
    const char *separator = "";
    for (const struct column *column = columns; column->name; column++) {
        if (column->text_only)
            continue;
        fprintf(report->out, "%s%s", separator, column->name);
        if (column->kind == COLUMN_STACK)
            fprintf(report->out, ",%s_site", column->name);
        separator = ",";
    }
    fputc('\n', report->out);
}

void table_csv_row(struct report *report, const struct column *columns, const void *row)
{
    table_csv_header(report, columns);
    const char *separator = "";
    for (const struct column *column = columns; column->name; column++) {
        if (column->text_only)
            continue;
        fputs(separator, report->out);
        separator = ",";
        cell_csv(report, column, row);
        if (column->kind != COLUMN_STACK)
            continue;
        uint32_t stack = cell_stack(column, row);
        fputc(',', report->out);
        if (stack)
            escape_csv(report->out, text_of(stack_site(report->analysis, stack)));
    }
    fputc('\n', report->out);
}
