// The texts by which reports call threads, names, places and colours.
#pragma once

#include <stdint.h>

#include "tools/trace/catalog.h"

// "worker (1234)", or "thread 1234" where `name` is NULL. The caller frees it.
char *thread_label(const char *name, uint32_t tid);
// NULL for NULL. The caller frees it.
char *name_copy(const char *name);
// NULL in place of an empty name.
const char *name_or_null(const struct catalog *catalog, uint64_t name);
// "file.c:12", or NULL where the file is unknown. The caller frees it.
char *location_label(const struct catalog *catalog, uint32_t location);

// "SEGV", or NULL for a signal without a name.
const char *signal_name(unsigned number);

struct color_text {
    char text[8];
};

// "#rrggbb", or an empty text for 0, which stands for no colour.
struct color_text color_text(uint32_t color);
