// The full name of a function in DWARF, whether or not the compiler stored its mangled name.
#pragma once

#include <elfutils/libdw.h>

#include "tools/symbols/names/pool.h"

struct dwarf_names {
    struct name_pool *pool;
    struct map known; // By the address of a declaration.
};

// `symbol` is the symbol table's name for the same code, or NULL. Gives NULL where unknown.
const char *dwarf_function_name(struct dwarf_names *names, Dwarf_Die *function, const char *symbol);
