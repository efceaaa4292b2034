// The options that all reports share, as the command line gave them. Zeroed, but for `timespan.to`,
// they ask for a text report of everything.
#pragma once

#include <regex.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "runtime/shared/base/array.h"
#include "tools/text/parse.h"

// The names, in the order of the enums.
#define FORMAT_NAMES "text|json|csv|svg|folded|html|chrome|pprof|heaptrack|sysprof"
#define COLOR_NAMES "auto|always|never"

enum report_format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_CSV,
    FORMAT_SVG,
    FORMAT_FOLDED,
    FORMAT_HTML,
    FORMAT_CHROME,
    FORMAT_PPROF,
    FORMAT_HEAPTRACK,
    FORMAT_SYSPROF,
};

enum color_choice { COLOR_AUTO, COLOR_ALWAYS, COLOR_NEVER };

// Ends with NULL, unless `items` itself is NULL.
struct string_list {
    const char **items;
    size_t count;
};

struct report_options {
    enum report_format format;
    const char *output; // NULL or "-" for stdout.
    struct timespan timespan;
    uint32_t pid;
    const char *thread, *zone;
    const char *frame_mark; // In a Sysprof capture.
    const regex_t *match;   // NULL for all.
    bool has_top;
    uint64_t top; // 0 for all.
    const char *sort;
    const struct metric *metric; // NULL where not given.
    bool explain;
    enum color_choice color;
    uint64_t depth;              // Frames of a stack in text; 0 for the report's own choice.
    struct string_list wrappers; // Shell patterns.
    struct string_list debug_directories;
    const char *sysroot;
    bool offline;
    bool hides_arguments;
    struct string_list suppressions; // Paths.
    bool runtime_leaks;
    struct string_list ignored; // Names of options that were given, but mean nothing here.
};

// How many rows to list: what --top asks for, or else `usual`.
static inline size_t report_top(const struct report_options *options, size_t usual)
{
    return options->has_top ? options->top ?: SIZE_MAX : usual;
}
