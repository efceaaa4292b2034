// Keeps the most important spans of a stream, in bounded memory.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "runtime/shared/base/array.h"

enum { KEPT_BLAMES = 4, KEPT_FIGURES = 4 };

struct kept_blame {
    uint32_t pid, tid, stack, zone;
    uint64_t blocked_ns;
};

// A wait, a hold, a zone or a frame.
struct kept_span {
    uint64_t importance;
    uint64_t start, end;
    uint32_t lane;
    uint32_t subject; // A lock's group, or the name of a zone or a frame set.
    uint32_t stack;
    uint32_t zone;                  // The location of the zone that a wait was in.
    uint64_t figures[KEPT_FIGURES]; // They differ by the kind of span.
    uint64_t explanation; // Its number, or 0. A wait's is of the thread that is most to blame.
    size_t blame_count;
    struct kept_blame blames[KEPT_BLAMES];
};

// Begin with {.limit = N}.
struct longest {
    size_t limit;
    uint64_t seen;
    uint64_t threshold; // A span must be at least this important to be kept.
    ARRAY(struct kept_span) spans;
};

// Sorts the spans by falling importance, and drops those past the limit.
void longest_trim(struct longest *longest);
// Never NULL. The caller fills in the rest of the zeroed span.
struct kept_span *longest_add(struct longest *longest, uint64_t importance);

// Counts a span, and says whether to add it.
static inline bool longest_wants(struct longest *longest, uint64_t importance)
{
    longest->seen++;
    return importance >= longest->threshold;
}
