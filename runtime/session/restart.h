// HOLDUP_ALLOCATOR for a bare preload. Only the loader can put an allocator in place, so the first
// program starts over, with jemalloc at the end of LD_PRELOAD. Its own code has not run yet.
#pragma once

// Returns if there is nothing to do, or if it fails; the collector then warns.
void restart_on_jemalloc_if_asked(char *const *environment);
