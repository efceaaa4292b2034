// What is known of the waits of runtimes and libraries by their names.
#pragma once

#include "tools/model/locks/locks.h"
#include "tools/report/analysis.h"
#include "tools/symbols/symbols.h"

enum runtime_meaning {
    MEANS_NOTHING,
    MEANS_IDLE,
    MEANS_LOCK,
    MEANS_STALL,
    MEANS_POOL,
    MEANS_REPLY,     // For work that the waiter handed over. A job's main thread does little else.
    MEANS_CONDITION, // A futex that is used as one.
    MEANS_OPAQUE,    // Its stacks say nothing of the program's work.
};

enum runtime_meaning runtime_meaning_of(struct analysis *analysis, const struct wait_site *site);
// Whether it passes through an interpreter, whose own calls make every stack a deep one.
bool runtime_interprets(struct analysis *analysis, uint32_t stack);
// The mutexes that the GIL is built of. Waiting for them is a sign of demand for the GIL itself.
#define INSIDE_THE_GIL "inside the GIL"
// The name by which users know the objects, such as "GIL"; or NULL.
const char *runtime_object_name(struct analysis *analysis, const struct lock_origin *origin);
