// jemalloc's own figures. To refresh them, it takes all of its locks and walks its list of the
// threads' caches. With several threads, nothing that a hook can see proves that to be safe: one
// may hold such a lock and wait for this one, or have ended and left its cache in the list. So
// holdup then only copies what the program has refreshed, and reports work out the rest.
#pragma once

#include "runtime/thread.h"

// In the constructor, once the fork handlers are set. Nothing is refreshed before that.
void statistics_start(void);
// Just after an outermost allocation, where a new round of figures is due.
void statistics_refresh(struct thread_state *thread, struct caller caller);
// Just after the program has refreshed them.
void statistics_copy(void);
