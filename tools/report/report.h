// Where a report goes, and the parts of it that are alike in every report.
//
//     struct report *report = report_begin(analysis);
//     report_heading(report, "Sites");
//     table_print(report, &sites);
//     return report_end(report);
//
// The functions for text do nothing in another format, so most reports need no branch on it.
// Warnings go to stderr in every format, and also into text and JSON.
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "tools/report/analysis.h"
#include "tools/report/output/json.h"

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_GOOD, STYLE_WARNING, STYLE_BAD, STYLE_NAME };

struct report {
    struct analysis *analysis;
    const struct report_options *options;
    enum report_format format;
    FILE *out;
    struct json *json; // NULL unless the format is JSON. Inside the report's one object.
    bool color;
    unsigned width;   // Of the terminal, or COLUMNS, or 100.
    size_t most_rows; // Caps every table, nested ones too; 0 for no cap.
    bool has_csv_header;
    struct report_state *state;
};

// Opens the output, or exits with a message. A file is replaced only by report_end. JSON begins
// with `schema`, and ends with `complete`, `estimated` and `warnings`. A streaming report calls
// this before analysis_run.
struct report *report_begin(struct analysis *analysis);
// Writes the same JSON members into an object that the caller has opened, as for the HTML page.
struct report *report_begin_embedded(struct analysis *analysis, struct json *json);
// Shows the warnings of a second trace too; each then names its file.
void report_add_analysis(struct report *report, struct analysis *other);
// Frees the report, but no analysis. Returns 0, or STATUS_WRONG_CALL where writing failed.
int report_end(struct report *report);

// Text only. All arguments are escaped, so a line cannot hold a newline or a colour.
void report_heading(struct report *report, const char *format, ...) PRINTF_LIKE(2, 3);
// One line, shortened to the width.
void report_line(struct report *report, unsigned indent, enum style style, const char *format, ...)
    PRINTF_LIKE(4, 5);
// Wrapped to the width.
void report_paragraph(struct report *report, unsigned indent, enum style style, const char *format,
                      ...) PRINTF_LIKE(4, 5);
// A paragraph that hangs beside a label, which is written as it is.
void report_item(struct report *report, const char *label, enum style style, const char *text);
void report_blank_line(struct report *report);
// Switches the style of what the caller writes to `out` itself, where colour is on.
void report_style(struct report *report, enum style style);

// With --explain: how to read the section, and what it does not measure. A paragraph in text, an
// item of `explanations` in JSON, and on stderr in other formats.
void report_explain(struct report *report, const char *explanation);
// Says that there is nothing to show, and why: the filters, or that the program would have to make
// the calls that `how` names. It is part of a text report, and goes to stderr beside CSV or SVG.
void report_no_events(struct report *report, const char *events, const char *how);
// Whether the text passes --match.
bool report_matches(const struct report_options *options, const char *text);
bool report_matches_text(const struct report_options *options, struct text text);
