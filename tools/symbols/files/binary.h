// The names that this machine's files have for one module. Each file is read when first needed, and
// no descriptor stays open.
#pragma once

#include "tools/symbols/files/dwarf_file.h"
#include "tools/symbols/files/dwarf_index.h"
#include "tools/symbols/files/search.h"
#include "tools/symbols/files/symbol_table.h"

struct binary {
    struct search *search;
    struct catalog_module module;
    struct module_files files;
    int adopted; // A descriptor, or -1.
    bool debug_file_was_sought, symbols_are_read, dwarf_is_read;
    bool dwarf_is_unusable; // It is there, but is damaged or lacks its supplement.
    struct symbol_table symbols;
    struct dwarf_file debug, supplement;
    struct dwarf_index *index;
};

// The result is usable even where no file is found.
struct binary *binary_open(struct search *search, struct catalog_module module,
                           struct fingerprint fingerprint);
// For a binary that was not found: takes over a descriptor, or -1, that may be of its file.
void binary_adopt(struct binary *binary, int descriptor);
void binary_close(struct binary *binary);
// Replaces the chain with what is known of the call that returns to this offset.
void binary_find_call(struct binary *binary, uint64_t offset, source_chain *chain);
bool binary_has_lines(struct binary *binary);
// For symbol_table_find.
struct ranges *binary_variables(struct binary *binary);
