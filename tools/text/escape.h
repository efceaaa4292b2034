// Keeps text from the watched program as text, whatever its bytes and wherever it is written.
// Control codes, direction overrides and invalid UTF-8 are spelled out where the format cannot
// carry them: \n, \x1b, \xff.
#pragma once

#include <stddef.h>
#include <stdio.h>

#include "runtime/shared/base/buffer.h"

// For a terminal or any other line of text.
void escape_terminal(FILE *out, struct text text);
// The same as a string, which the caller frees.
char *escape_copy(struct text text);
// How many cells escape_terminal fills.
size_t escape_width(struct text text);
// How many bytes of the text fit into `width` cells.
size_t escape_prefix_length(struct text text, size_t width);
// Fills at most `width` cells, with ".." in place of the middle, and returns how many.
size_t escape_fitted(FILE *out, struct text text, size_t width);
// A quoted JSON string that is also safe inside <script>. Only invalid UTF-8 is spelled out.
void escape_json(FILE *out, struct text text);
// For the content or an attribute of an HTML or SVG element.
void escape_markup(FILE *out, struct text text);
// One quoted CSV field. What a spreadsheet would take for a formula gets a leading apostrophe.
void escape_csv(FILE *out, struct text text);
