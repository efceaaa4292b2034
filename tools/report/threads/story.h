// Tells where the time of a hold, a wait or a zone went.
#pragma once

#include "tools/model/threads/explanations.h"
#include "tools/report/threads/places.h"

enum time_cause {
    CAUSE_UNKNOWN, // Too few samples, or no one thing has most of the time.
    CAUSE_COMPUTING,
    CAUSE_PREEMPTION,
    CAUSE_IO,
    CAUSE_TIMER,
    CAUSE_OTHER_THREAD,
    CAUSE_RECORDER,
    CAUSE_LIMIT,
};

struct story {
    enum time_cause cause;
    uint32_t sleep_stack; // Where most of the time was spent asleep; else 0.
    // "46 ms asleep in fsync under write_journal, and 4 ms ...", or NULL. The caller frees it.
    char *text;
};

// NULL where the trace has nothing for it.
const struct activity *account_of(const struct analysis *analysis, enum account_kind kind,
                                  uint64_t id);
// The amounts are scaled to add up to `length_ns`, and are percentages if that is 0. `account` may
// be NULL.
struct story story_of(struct analysis *analysis, const struct activity *account,
                      uint64_t length_ns);
