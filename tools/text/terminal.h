// What the terminal behind a stream can show.
#pragma once

#include <stdbool.h>
#include <stdio.h>

// COLUMNS, else the terminal's own width, else 100. Never less than 40.
unsigned terminal_width(FILE *stream);
// Whether it is a terminal that understands escape codes.
bool terminal_is_capable(FILE *stream);
// Whether the locale lets it draw block characters.
bool terminal_has_blocks(void);
