// Streams that compress what is written to them.
#pragma once

#include <stdio.h>

enum compression { COMPRESSION_NONE, COMPRESSION_GZIP, COMPRESSION_ZSTD };

// By the name's ending, ".gz" or ".zst", which is how the readers of exports tell. NULL has none.
enum compression compression_of_path(const char *path);
// Closing the result finishes the data, and leaves `out` open; a failed write shows on `out`.
FILE *compressed_open(FILE *out, enum compression compression);
