#include "tools/text/wrap.h"

#include <string.h>

#include "tools/text/escape.h"

enum { LEAST_LINE_CELLS = 16, LONGEST_WORD_BYTES = 1000 };

size_t wrap_line_length(struct text rest, size_t cells)
{
    size_t length = escape_prefix_length(rest, cells);
    if (length == rest.length)
        return length;
    const char *space = memrchr(rest.bytes, ' ', length + 1);
    return space && space > rest.bytes ? (size_t)(space - rest.bytes) : length;
}

void wrap_print(FILE *out, const char *text, size_t start, size_t indent, size_t width)
{
    struct text rest = text_of(text);
    for (size_t column = start;; column = indent) {
        size_t cells = GREATER(width, column + LEAST_LINE_CELLS) - column;
        size_t length = strcspn(rest.bytes, " ");
        if (length <= LONGEST_WORD_BYTES)
            length = wrap_line_length(rest, cells);
        escape_fitted(out, (struct text){rest.bytes, length}, cells);
        fputc('\n', out);
        while (length < rest.length && rest.bytes[length] == ' ')
            length++;
        if (length == rest.length)
            return;
        rest = (struct text){rest.bytes + length, rest.length - length};
        fprintf(out, "%*s", (int)indent, "");
    }
}
