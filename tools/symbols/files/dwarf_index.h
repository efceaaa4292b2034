// Finds the function, the inlined calls and the lines at an address. A compilation unit is indexed
// when an address first falls in it; .debug_aranges is not used, since clang leaves it out.
#pragma once

#include <elfutils/libdw.h>

#include "tools/symbols/names/pool.h"
#include "tools/symbols/names/source_frame.h"

struct dwarf_index;

struct dwarf_index *dwarf_index_create(Dwarf *dwarf, struct name_pool *pool);
void dwarf_index_destroy(struct dwarf_index *index);
// Fills an empty chain, unless no unit covers the address. `symbol` is the symbol table's name for
// the address, or NULL.
void dwarf_index_find(struct dwarf_index *index, uint64_t address, const char *symbol,
                      source_chain *chain);
