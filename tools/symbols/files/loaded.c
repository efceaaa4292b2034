#include "tools/symbols/files/loaded.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/shared/base/memory.h"
#include "runtime/shared/wire/event.h"

enum {
    MOST_SEGMENTS = 32,
    MOST_DYNAMIC_ENTRIES = 512,
    MOST_TABLE_BYTES = 256 << 20,
    PATH_BYTES = 80
};
enum { SECTION_SYMBOLS = 1, SECTION_STRINGS, FIRST_NOTES };

struct loaded {
    int memory;
    uint64_t start, bias;
    Elf64_Ehdr header;
    Elf64_Phdr segments[MOST_SEGMENTS];
    Elf64_Dyn dynamic[MOST_DYNAMIC_ENTRIES];
};

static bool read_headers(struct loaded *loaded)
{
    Elf64_Ehdr *header = &loaded->header;
    if (pread(loaded->memory, header, sizeof *header, (off_t)loaded->start) != sizeof *header ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_phnum > MOST_SEGMENTS ||
        pread(loaded->memory, loaded->segments, header->e_phnum * sizeof(Elf64_Phdr),
              (off_t)(loaded->start + header->e_phoff)) <= 0)
        return false;
    loaded->bias = header->e_type == ET_DYN ? loaded->start : 0;
    for (const Elf64_Phdr *each = loaded->segments; each < loaded->segments + header->e_phnum;
         each++)
        if (each->p_type == PT_DYNAMIC)
            return pread(loaded->memory, loaded->dynamic,
                         LESSER(each->p_filesz, sizeof loaded->dynamic),
                         (off_t)(loaded->bias + each->p_vaddr)) > 0;
    return false;
}

// The kernel names a mapping's file by both of its ends.
static int open_mapped_file(pid_t entry, const struct loaded *loaded)
{
    const Elf64_Phdr *first = loaded->segments;
    while (first < loaded->segments + MOST_SEGMENTS - 1 && first->p_type != PT_LOAD)
        first++;
    uint64_t page = (uint64_t)getpagesize();
    char path[PATH_BYTES];
    snprintf(path, sizeof path, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, (int)entry,
             loaded->start, (loaded->bias + first->p_vaddr + first->p_filesz + page - 1) & -page);
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static uint64_t dynamic_value(const struct loaded *loaded, int64_t tag)
{
    for (size_t i = 0; i < MOST_DYNAMIC_ENTRIES && loaded->dynamic[i].d_tag; i++)
        if (loaded->dynamic[i].d_tag == tag)
            return loaded->dynamic[i].d_un.d_val;
    return 0;
}

// Nothing gives the size of the symbol table, but another table follows it.
static uint64_t symbols_size(const struct loaded *loaded)
{
    static const int64_t tables[] = {DT_STRTAB, DT_HASH, DT_GNU_HASH, DT_VERSYM};
    uint64_t size = UINT64_MAX;
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        size = LESSER(size, dynamic_value(loaded, tables[i]) - dynamic_value(loaded, DT_SYMTAB));
    return size / sizeof(Elf64_Sym) * sizeof(Elf64_Sym);
}

static Elf64_Shdr copy_section(const struct loaded *loaded, int file, uint32_t type,
                               uint64_t address, uint64_t size)
{
    // The loader has relocated the addresses in most dynamic sections.
    address += address < loaded->bias ? loaded->bias : 0;
    size = size <= MOST_TABLE_BYTES ? size : 0;
    char *bytes = memory_zeroed(size, 1);
    off_t offset = lseek(file, (lseek(file, 0, SEEK_END) + 7) & -8, SEEK_SET);
    bool is_copied = pread(loaded->memory, bytes, size, (off_t)address) == (ssize_t)size &&
                     write(file, bytes, size) == (ssize_t)size;
    free(bytes);
    return (Elf64_Shdr){
        .sh_type = type, .sh_offset = (uint64_t)offset, .sh_size = is_copied ? size : 0};
}

static int rebuild_file(const struct loaded *loaded)
{
    Elf64_Shdr sections[FIRST_NOTES + MOST_SEGMENTS] = {{0}};
    Elf64_Ehdr header = loaded->header;
    int file = memfd_create("module", MFD_CLOEXEC);
    if (file < 0 || ftruncate(file, sizeof header + sizeof sections) != 0)
        return file;
    sections[SECTION_SYMBOLS] = copy_section(
        loaded, file, SHT_DYNSYM, dynamic_value(loaded, DT_SYMTAB), symbols_size(loaded));
    sections[SECTION_SYMBOLS].sh_link = SECTION_STRINGS;
    sections[SECTION_SYMBOLS].sh_entsize = sizeof(Elf64_Sym);
    sections[SECTION_STRINGS] =
        copy_section(loaded, file, SHT_STRTAB, dynamic_value(loaded, DT_STRTAB),
                     dynamic_value(loaded, DT_STRSZ));
    header.e_shnum = FIRST_NOTES;
    for (const Elf64_Phdr *each = loaded->segments; each < loaded->segments + header.e_phnum;
         each++)
        if (each->p_type == PT_NOTE)
            sections[header.e_shnum++] =
                copy_section(loaded, file, SHT_NOTE, each->p_vaddr, each->p_filesz);
    header.e_shoff = sizeof header;
    header.e_shentsize = sizeof *sections;
    header.e_phnum = header.e_shstrndx = 0;
    if (pwrite(file, &header, sizeof header, 0) > 0 &&
        pwrite(file, sections, sizeof sections, sizeof header) > 0)
        return file;
    close(file);
    return -1;
}

int loaded_file_open(pid_t entry, uint64_t start)
{
    char path[PATH_BYTES];
    snprintf(path, sizeof path, "/proc/%d/mem", (int)entry);
    struct loaded loaded = {.memory = open(path, O_RDONLY | O_CLOEXEC), .start = start};
    if (loaded.memory < 0)
        return -1;
    bool is_module = read_headers(&loaded);
    int file = is_module ? open_mapped_file(entry, &loaded) : -1;
    if (is_module && file < 0)
        file = rebuild_file(&loaded);
    close(loaded.memory);
    return file;
}
