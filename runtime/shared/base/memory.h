// Allocation that does not return failure. For the tools and the drain; never for a hook.
#pragma once

#include <stddef.h>

// Each program supplies this: the tools exit with a message, the library ends its recording.
_Noreturn void memory_exhausted(void);

void *memory_zeroed(size_t count, size_t size);
void *memory_resize(void *block, size_t count, size_t size);
// The copy ends with a NUL that `length` does not count.
char *memory_copy_text(const char *text, size_t length);
