// The library's memory_exhausted, which ends a piece of work and never the program.
#pragma once

// Returns what `work` returns, or -ENOMEM where it ran out of memory on this thread. Whatever uses
// runtime/shared/base/memory.h inside the library runs under this.
int exhaustion_guard(int (*work)(void *), void *context);
