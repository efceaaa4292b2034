// Finds the threads that bear a name at any time, by a pass of its own over a trace. A parent often
// names a thread that is at work already, and --thread NAME must not miss that work.
#pragma once

#include "runtime/shared/base/map.h"

// Has the model_thread_key of each. Empty where the file cannot be read; free it with map_free.
struct map named_threads_find(const char *path, const char *name);
