// Has the threads part keep accounts of where the time of holds and zones went.
#pragma once

#include "tools/model/threads/threads.h"

enum account_kind {
    ACCOUNT_HOLDS,  // By stack: the holds that kept others waiting.
    ACCOUNT_WAKERS, // By the pair of a waiter's and a waker's stack: the waker's time meanwhile.
    ACCOUNT_ZONE_INSTANCE, // By a number of the caller's.
    // Only the sampled CPU time of zones, with those nested in them:
    ACCOUNT_ZONE_NODE,
    ACCOUNT_ZONE_NAME,
    ACCOUNT_ZONE_LOCATION,
};

static inline uint64_t account_key(enum account_kind kind, uint64_t id)
{
    return hash_combine(hash_word(kind + 1), id);
}

// Each attaches the parts that it needs, and may be called again.
void explain_holds(struct model *model);
void explain_zones(struct model *model);
