// One self-contained HTML page: its data as JSON, and the script and style that show it.
// Strings and stacks are stored once, and the data refers to them by number.
#pragma once

#include <stdint.h>

#include "tools/report/report.h"

struct page {
    struct json json;  // Inside the data's one object.
    unsigned halvings; // How often the page has come out too large.
    struct page_tables *tables;
    struct report_options options; // Of the open report.
};

typedef void page_content(struct page *page, void *context);

// Calls `content` to add the data's members, and again with more halvings while the page is too
// large. Writes to the file that `output` names, and returns the exit status.
int page_write(const char *output, page_content *content, void *context);

// A member that holds a report's own JSON, with numbers for stacks. Its main tables have up to
// `usual_rows` rows, unless --top asks for fewer.
struct report *page_begin_report(struct page *page, const char *key, struct analysis *analysis,
                                 size_t usual_rows);
void page_end_report(struct page *page, struct report *report);
// Repeats an analysis's warnings on stderr, which an embedded report does not.
void page_print_warnings(struct analysis *analysis);

// A limit on a number of items, lowered as far as this page needs.
static inline size_t page_limit(const struct page *page, size_t usual)
{
    return GREATER(usual >> page->halvings, 1);
}
