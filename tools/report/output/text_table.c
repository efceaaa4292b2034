#include "tools/report/output/text_table.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/shared/base/hash.h"
#include "tools/report/output/cell.h"
#include "tools/report/output/look_alikes.h"
#include "tools/report/stack.h"
#include "tools/text/escape.h"

enum { GAP = 2, COMFORTABLE_TEXT = 44, LEAST_TEXT = 12, DEFAULT_STACK_DEPTH = 3 };

struct slot {
    const struct column *column;
    size_t width;
};

struct layout {
    ARRAY(struct slot) slots;
    size_t indent;
};

// The width of a line whose text columns are cut to `text_limit`.
static size_t line_width(const struct layout *layout, size_t text_limit)
{
    size_t width = layout->indent;
    for (size_t index = 0; index < layout->slots.count; index++) {
        const struct slot *slot = &layout->slots.items[index];
        width += index ? GAP : 0;
        width += cell_is_text(slot->column) ? LESSER(slot->width, text_limit) : slot->width;
    }
    return width;
}

// Drops the rightmost column that may go; never the first, nor the one that gives the order.
static bool drop_column(struct layout *layout, bool any_number, const char *sort)
{
    for (size_t index = layout->slots.count; index-- > 1;) {
        struct slot *slot = &layout->slots.items[index];
        if (sort && strcmp(slot->column->name, sort) == 0)
            continue;
        if (slot->column->optional || (any_number && !cell_is_text(slot->column))) {
            memmove(slot, slot + 1, (--layout->slots.count - index) * sizeof *slot);
            return true;
        }
    }
    return false;
}

static void fit(struct layout *layout, size_t width, const char *sort)
{
    while (line_width(layout, COMFORTABLE_TEXT) > width && drop_column(layout, false, sort))
        continue;
    while (line_width(layout, LEAST_TEXT) > width && drop_column(layout, true, sort))
        continue;
    size_t text_limit = LEAST_TEXT / 2;
    for (size_t step = width; step > 0; step /= 2)
        while (text_limit + step <= width && line_width(layout, text_limit + step) <= width)
            text_limit += step;
    ARRAY_FOR_EACH (slot, &layout->slots)
        if (cell_is_text(slot->column))
            slot->width = LESSER(slot->width, text_limit);
}

static struct layout lay_out(struct report *report, const struct table *table,
                             const void *const *rows, size_t count)
{
    struct layout layout = {.indent = table->indent};
    const char *sort = report->options->sort ?: table->sort;
    for (const struct column *column = table->columns; column->name; column++) {
        if (!column->title)
            continue;
        size_t width = strlen(column->title);
        bool has_values = false;
        for (size_t index = 0; index < count; index++) {
            struct human room;
            size_t cell_width = escape_width(cell_text(report, column, rows[index], &room));
            width = GREATER(width, cell_width);
            has_values |= !cell_is_empty(column, rows[index]);
        }
        if (has_values || !column->hide_empty)
            *ARRAY_ADD(&layout.slots) = (struct slot){column, width};
    }
    fit(&layout, report->width, sort);
    return layout;
}

// A message or a command says most at its start, and a name at its end.
static size_t print_cell(FILE *out, const struct slot *slot, struct text text)
{
    if (slot->column->kind != COLUMN_TEXT || escape_width(text) <= slot->width)
        return escape_fitted(out, text, slot->width);
    text.length = escape_prefix_length(text, slot->width - 2);
    escape_terminal(out, text);
    fputs("..", out);
    return escape_width(text) + 2;
}

// Prints the titles where `row` is NULL. Spaces are held back, so that none ends a line.
static void print_line(struct report *report, struct layout *layout, const void *row)
{
    size_t spaces = layout->indent;
    ARRAY_FOR_EACH (slot, &layout->slots) {
        struct human room;
        bool is_text = cell_is_text(slot->column);
        struct text text =
            row ? cell_text(report, slot->column, row, &room) : text_of(slot->column->title);
        if (!is_text)
            spaces += slot->width - text.length;
        if (text.length) {
            fprintf(report->out, "%*s", (int)spaces, "");
            spaces = 0;
        }
        if (!row || is_text)
            report_style(report, row ? STYLE_NAME : STYLE_DIM);
        size_t used = print_cell(report->out, slot, text);
        report_style(report, STYLE_PLAIN);
        spaces += GAP + (is_text ? slot->width - used : 0);
    }
    fputc('\n', report->out);
}

// NULL for a table without stacks.
static const struct column *find_stacks(const struct layout *layout, unsigned *position)
{
    *position = (unsigned)layout->indent;
    ARRAY_FOR_EACH (slot, &layout->slots) {
        if (slot->column->kind == COLUMN_STACK)
            return slot->column;
        *position += (unsigned)slot->width + GAP;
    }
    return NULL;
}

static uint64_t hash_texts(struct report *report, const struct layout *layout, const void *row)
{
    uint64_t hash = 0;
    ARRAY_FOR_EACH (slot, &layout->slots) {
        struct human room;
        struct text text = cell_text(report, slot->column, row, &room);
        if (cell_is_text(slot->column) || slot->column->kind == COLUMN_ID)
            hash = hash_bytes(hash, text.bytes, text.length);
    }
    return hash;
}

void text_table_print(struct report *report, const struct table *table, const void *const *rows,
                      size_t count)
{
    struct layout layout = lay_out(report, table, rows, count);
    unsigned position, depth = table->stack_depth ?: DEFAULT_STACK_DEPTH;
    const struct column *column = find_stacks(&layout, &position);
    ARRAY(struct look_alike) stacks = {0};
    for (size_t index = 0; column && index < count; index++)
        *ARRAY_ADD(&stacks) =
            (struct look_alike){.stack = cell_stack(column, rows[index]),
                                .looks = hash_texts(report, &layout, rows[index])};
    if (stacks.count)
        look_alikes_mark(report, stacks.items, stacks.count, depth);
    print_line(report, &layout, NULL);
    for (size_t index = 0; index < count; index++) {
        print_line(report, &layout, rows[index]);
        if (column) {
            stack_print_callers(report, stacks.items[index].stack, position, depth);
            look_alike_print(report, &stacks.items[index], position);
        }
        if (table->details)
            table->details(report, rows[index], table->context);
    }
    ARRAY_FREE(&stacks);
    ARRAY_FREE(&layout.slots);
}

void text_table_print_record(struct report *report, const struct column *columns,
                             const void *record)
{
    size_t title_width = 0;
    for (const struct column *column = columns; column->name; column++)
        if (column->title && !(column->hide_empty && cell_is_empty(column, record)))
            title_width = GREATER(title_width, strlen(column->title));
    for (const struct column *column = columns; column->name; column++) {
        if (!column->title || (column->hide_empty && cell_is_empty(column, record)))
            continue;
        struct human room;
        struct text text = cell_text(report, column, record, &room);
        report_line(report, GAP, STYLE_PLAIN, "%-*s  %.*s", (int)title_width, column->title,
                    (int)text.length, text.bytes);
    }
}
