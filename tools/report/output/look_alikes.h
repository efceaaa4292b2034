// Tells apart the rows of a text table whose stacks differ only in frames that are not shown.
#pragma once

#include "tools/report/report.h"
#include "tools/symbols/symbols.h"

enum { MOST_MARKS = 4 };

struct look_alike {
    uint32_t stack;
    uint64_t looks; // A hash of the row's other texts.
    // The results:
    unsigned count;
    struct mark {
        const struct symbol_frame *frame;
        bool needs_address;
    } marks[MOST_MARKS];
};

// Gives each row the frames that set it apart. `depth` is that of stack_print_callers.
void look_alikes_mark(struct report *report, struct look_alike *rows, size_t count, unsigned depth);
void look_alike_print(struct report *report, const struct look_alike *row, unsigned indent);
