// Breaks a paragraph into lines.
#pragma once

#include <stddef.h>
#include <stdio.h>

#include "runtime/shared/base/buffer.h"

// How many bytes of the text go on a line of that many cells.
size_t wrap_line_length(struct text rest, size_t cells);

// Escapes and writes the text, of which the first line begins at column `start` and the others at
// `indent`. Breaks at spaces, and inside a word only where it is longer than a line.
// A word that would fill a screen is shortened to one line. Ends the line.
void wrap_print(FILE *out, const char *text, size_t start, size_t indent, size_t width);
