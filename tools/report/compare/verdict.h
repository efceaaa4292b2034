// What a gate has found, and its printing with the blame for each failure.
#pragma once

#include <string.h>

#include "tools/report/compare/gate.h"

struct outcome {
    const char *kind;   // "limit", "baseline", "complete", "coverage" or "unseen".
    const char *reason; // Why it fails, where no figure does.
    char *field;
    uint64_t value, limit, baseline; // The first and the last may be TABLE_UNKNOWN.
    bool passed, estimated;
    const struct measure *measure; // Where the figure is one site's, lock's or zone's.
};

struct judge {
    const struct gate *gate;
    const struct profile *profile;
    const struct profile *baseline; // May be NULL.
    ARRAY(struct outcome) outcomes;
};

static inline bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

// Returns whether every outcome has passed.
bool verdict_print(struct report *report, struct judge *judge);
