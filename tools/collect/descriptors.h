// Keeps a collector and its forks from holding descriptors that somebody else is waiting on.
#pragma once

#include <stddef.h>

// Fills what is closed of 0 to 2 until the next exec, so that no message ends up in a trace.
void descriptors_fill_standard(void);
void descriptors_silence(int descriptor);
// Closes those above 2 that came from the caller. holdup's own are all close-on-exec.
void descriptors_close_inherited(void);
// Closes all others, with /dev/null on 0 to 2.
void descriptors_keep_only(const int *kept, size_t count);
