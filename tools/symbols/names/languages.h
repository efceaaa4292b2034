// What is known by name of the runtimes that run other languages.
#pragma once

#include "tools/symbols/names/pool.h"
#include "tools/symbols/symbols.h"

// For a frame whose other members are set: decides `hosted` and `folded`, and may set `wrapper`. A
// name from a perf map is split into a label, a file and a line.
void languages_classify(struct name_pool *pool, struct symbol_frame *frame);
