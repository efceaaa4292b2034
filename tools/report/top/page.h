// Lays out the live view as lines of text, for a terminal or for a pipe.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "tools/report/top/figures.h"

enum top_style { TOP_PLAIN, TOP_TITLE, TOP_HEADING, TOP_SELECTED, TOP_CHART, TOP_ALERT, TOP_DIM };

struct top_line {
    char *text; // As the program gave it: escape it, and cut it to the screen's width.
    enum top_style style;
};

typedef ARRAY(struct top_line) top_page;

struct top_view {
    unsigned width, height;
    bool unicode;
    bool has_cursor;
    bool stands_in; // The figures lack the history, which is still being read.
    unsigned percent_read;
    enum top_panel panel;     // The cursor's.
    size_t row;               // Likewise.
    unsigned by[PANEL_COUNT]; // The value that each panel is sorted by.
};

// Sorts the rows, and fills at most view->height lines.
void top_page_overview(top_page *page, struct analysis *analysis, struct top_figures *figures,
                       const struct top_view *view);
// The stacks of one row, in any number of lines.
void top_page_stacks(top_page *page, struct analysis *analysis, const struct top_row *row);
void top_page_add(top_page *page, enum top_style style, const char *format, ...) PRINTF_LIKE(3, 4);
void top_page_free(top_page *page);

// Sorts the cursor's panel by its next column.
void top_view_sort_next(struct top_view *view);
