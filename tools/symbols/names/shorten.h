// Shortens a demangled name to what a reader needs: no return type, no parameters, and no long
// template arguments.
#pragma once

#include "tools/symbols/names/pool.h"

// Never NULL for a name that is not empty.
const char *shorten_name(struct name_pool *pool, const char *name);
