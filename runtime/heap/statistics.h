// jemalloc's own figures. To give them, it takes all of its locks and walks its list of the
// threads' caches. An allocation that has just succeeded proves neither to be safe.
#pragma once

#include "runtime/thread.h"

// In the constructor, once the fork handlers are set. Nothing is asked before that.
void statistics_start(void);
// In the child of any kind of fork.
void statistics_restart_in_child(void);
// Just after an outermost allocation. Records the figures if they are due, and safe to ask for.
void statistics_record(struct thread_state *thread, struct caller caller);
