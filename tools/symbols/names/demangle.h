// Turns a linker's symbol into the name in the source, for C, C++ and Rust.
#pragma once

#include "tools/symbols/names/pool.h"

// NULL unless the symbol is a mangled C++ or Rust name.
const char *demangle(struct name_pool *pool, const char *symbol);
// Any symbol, without its version and without the suffix of a compiler's clone, such as `.cold`.
const char *demangle_or_keep(struct name_pool *pool, const char *symbol);
