// Opens the DWARF of an ELF file, also where zstd compresses it, which older libdw cannot read.
#pragma once

#include <elfutils/libdw.h>

#include "runtime/shared/base/array.h"
#include "tools/symbols/files/elf_file.h"

// A zeroed one is closed.
struct dwarf_file {
    Dwarf *dwarf;
    struct elf_file file;
    ARRAY(void *) expanded_sections;
};

// Takes the file over. False if it has no readable DWARF.
bool dwarf_file_open(struct dwarf_file *debug, struct elf_file *file);
void dwarf_file_close(struct dwarf_file *debug);
