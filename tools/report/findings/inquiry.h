// What the code that looks for one kind of finding works with.
#pragma once

#include "tools/report/findings/findings.h"
#include "tools/report/findings/kinds.h"
#include "tools/report/heap/results.h"
#include "tools/report/locks/stalls.h"
#include "tools/report/stack.h"
#include "tools/text/message.h"
#include "tools/text/units.h"

struct inquiry {
    struct analysis *analysis;
    const struct heap_summary *heap;
    const struct lock_rows *locks;
    stall_sums stalls;
    uint64_t duration_ns;     // Never 0.
    struct findings findings; // So far, of the rows above in the table too.
    const struct finding_kind *kind;
    size_t found; // Of that kind.
};

#define DECLARE_FINDER(name, ...) void find_##name(struct inquiry *inquiry);
FINDING_KINDS(DECLARE_FINDER)

// Takes over `text` and `evidence`, which come from string_format, and sets `kind` and `rank`.
void finding_add(struct inquiry *inquiry, const struct finding *finding);

// Growth costs what an hour adds, against the room that a service typically has left.
static inline void finding_set_growth(struct finding *finding, double bytes_per_s)
{
    finding->cost_bytes = (uint64_t)LESSER(bytes_per_s * 3600, 0x1p63);
    finding->of_bytes = 1 << 30;
}

static inline bool finding_has_room(const struct inquiry *inquiry)
{
    return !inquiry->kind->most || inquiry->found < inquiry->kind->most + inquiry->kind->spare;
}

static inline bool finding_passes_match(struct inquiry *inquiry, uint32_t stack)
{
    return !inquiry->analysis->options.match || stack_matches(inquiry->analysis, stack);
}

// The time of all threads adds up, so this can exceed 1.
static inline double share_of_run(const struct inquiry *inquiry, uint64_t time_ns)
{
    return (double)time_ns / (double)inquiry->duration_ns;
}
