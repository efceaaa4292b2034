// An open ELF file. It is read, never mapped: a file that is overwritten must not raise SIGBUS.
#pragma once

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "runtime/shared/base/buffer.h"

// A zeroed one is closed.
struct elf_file {
    Elf *elf;
    int descriptor;
    struct stat status;
};

// Returns a descriptor, or -1. A path from a trace may name a device or a pipe: those are refused.
int open_regular_file(const char *path, struct stat *status);
uint64_t timespec_nanoseconds(struct timespec time);

bool elf_file_open(struct elf_file *file, const char *path);
// Opens the file only if it is still the one that had this status.
bool elf_file_reopen(struct elf_file *file, const char *path, const struct stat *status);
// Gives up the descriptor and keeps what has been read. False if the file changed meanwhile.
bool elf_file_detach(struct elf_file *file);
void elf_file_close(struct elf_file *file);

bool elf_file_has_build_id(const struct elf_file *file, struct text build_id);
// The CRC-32 of all its bytes, as in a debuglink.
uint32_t elf_file_checksum(const struct elf_file *file);
// The first section of this type; NULL if there is none.
Elf_Scn *elf_file_section(const struct elf_file *file, uint32_t type);
// An empty string where it cannot be read.
const char *elf_file_section_name(const struct elf_file *file, const GElf_Shdr *header);
bool elf_file_has_dwarf(const struct elf_file *file);
