// The functions of an ELF symbol table, and the variables that could hold a lock. A symbol covers
// only its stated size, so code that was stripped of its name never gets its neighbour's.
#pragma once

#include "tools/symbols/files/elf_file.h"
#include "tools/symbols/ranges.h"

// A zeroed one is empty. Each range's value is its symbol, still mangled.
struct symbol_table {
    struct elf_file file;
    struct ranges functions, variables;
};

// Takes the file over, and reads its full table or else its dynamic one.
void symbol_table_read(struct symbol_table *table, struct elf_file *file);
// Of several aliases, gives the most public one. NULL where no symbol covers the address.
const struct range *symbol_table_find(struct ranges *symbols, uint64_t address);
void symbol_table_free(struct symbol_table *table);
