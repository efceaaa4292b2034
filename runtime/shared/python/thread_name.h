// The name that a threading.Thread was given, which the kernel does not know. Safe in a hook.
#pragma once

#include "runtime/shared/python/frames.h"

// From a thread's outermost frame. Empty for a thread that the module `threading` did not start.
// The text lies in `room`.
struct text python_thread_name(const struct python_reader *reader, const struct python_frame *frame,
                               struct python_place *room);
