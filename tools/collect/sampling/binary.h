// The unwind tables of the ELF files that watched processes run, shared between the processes.
#pragma once

#include <elfutils/libdw.h>

#include "runtime/shared/base/map.h"
#include "tools/collect/process/procfs.h"
#include "tools/symbols/files/elf_file.h"

struct binary {
    char *path;
    struct text build_id;
    uint64_t first_address; // Where the start of the file lies, before relocation.
    uint64_t end_address;   // Past the zeroed variables, which no file backs.
    bool is_holdup;
    uint32_t module; // Its id in the trace, once a stack has passed through it.

    bool was_searched;
    uint64_t python_symbols[4]; // Those of PYTHON_SYMBOL_NAMES, before relocation.
    uint64_t key;
    size_t users;
    struct elf_file file;
    char *image; // Stands in for a file that cannot be opened.
    Dwarf_CFI *tables;
    struct map rows;
};

// A zeroed one is empty.
struct binaries {
    struct map by_key;
    size_t unused;
};

// `maps` are a process's mappings of one file, from its start. NULL if it is no ELF file.
struct binary *binaries_get(struct binaries *binaries, pid_t entry, const char *path,
                            const struct procfs_map *maps, size_t count);
void binaries_put(struct binaries *binaries, struct binary *binary);
void binaries_free(struct binaries *binaries);

// What holds at an address before relocation; NULL if nothing is known. Lasts until the next call.
Dwarf_Frame *binary_row(struct binary *binary, uint64_t address);
