// Knows the code that only passes an allocation or a lock call on, so that a report can lead with
// its caller.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Takes a shortened name.
bool wrapper_function(const char *label);
// A header or source file of a language's standard library.
bool wrapper_file(const char *path);
// A language's runtime library, or an allocator.
bool wrapper_module(const char *path);
// The C library or its loader.
bool module_is_c_library(const char *path);
bool module_is_holdup(const char *path);
bool file_is_holdup_header(const char *path);

bool matches_any_pattern(const char *name, const char *const *patterns, size_t count);
