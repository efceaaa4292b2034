#include "tools/collect/sampling/binary.h"

#include <elfutils/libdwelf.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/shared/base/memory.h"
#include "tools/text/message.h"

#define DELETED " (deleted)"

enum { MOST_ROWS = 1 << 14, MOST_UNUSED = 64, MOST_IMAGE_BYTES = 128 << 20, NO_ROW = 1 };

static void forget_rows(struct binary *binary)
{
    MAP_FOR_EACH (row, &binary->rows)
        if (row->value != NO_ROW)
            free((void *)(uintptr_t)row->value);
    map_free(&binary->rows);
}

static void destroy(struct binary *binary)
{
    forget_rows(binary);
    dwarf_cfi_end(binary->tables);
    elf_file_close(&binary->file);
    free(binary->image);
    free(binary->path);
    free(binary);
}

// The path of the mapped file itself, or NULL. The caller frees it.
static char *find_file(pid_t entry, const char *path, const struct procfs_map *map,
                       struct stat *status)
{
    char *places[] = {
        string_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, (int)entry, map->start, map->end),
        string_format("/proc/%d/root%s", (int)entry, path),
        string_format("%s", path),
    };
    char *found = NULL;
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (!found && *path == '/' && stat(places[i], status) == 0)
            found = places[i];
        else
            free(places[i]);
    }
    return found;
}

// Only for the vDSO and for deleted files, since reading makes the pages resident.
static void copy_from_memory(struct binary *binary, pid_t entry, const struct procfs_map *maps,
                             size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size = GREATER(size, maps[i].offset + maps[i].end - maps[i].start);
    int memory = size <= MOST_IMAGE_BYTES ? procfs_open(entry, "mem") : -1;
    if (memory < 0)
        return;
    binary->image = memory_zeroed(size, 1);
    // A page that two segments share is taken from the first, which nothing has relocated.
    while (count-- > 0 && pread(memory, binary->image + maps[count].offset,
                                maps[count].end - maps[count].start, (off_t)maps[count].start))
        continue;
    close(memory);
    Elf64_Ehdr *header = (void *)binary->image;
    header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    elf_version(EV_CURRENT);
    binary->file = (struct elf_file){.elf = elf_memory(binary->image, size), .descriptor = -1};
}

static bool read_headers(struct binary *binary)
{
    Elf *elf = binary->file.elf;
    GElf_Phdr segment = {0};
    for (int i = 0; segment.p_type != PT_LOAD; i++)
        if (!gelf_getphdr(elf, i, &segment))
            return false;
    binary->first_address = segment.p_vaddr - segment.p_offset;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD)
            binary->end_address = segment.p_vaddr + segment.p_memsz;
    const void *build_id = "";
    ssize_t length = dwelf_elf_gnu_build_id(elf, &build_id);
    binary->build_id = (struct text){build_id, (size_t)GREATER(length, 0)};
    return true;
}

static struct binary *create(pid_t entry, const char *path, const char *place,
                             const struct procfs_map *maps, size_t count)
{
    struct binary *binary = memory_zeroed(1, sizeof *binary);
    const char *deleted = strstr(path, DELETED);
    path = strcmp(path, "[vdso]") == 0 ? "linux-vdso.so.1" : path;
    binary->path = memory_copy_text(path, deleted ? (size_t)(deleted - path) : strlen(path));
    binary->is_holdup = strstr(basename(path), "libholdup.so");
    if (place)
        elf_file_open(&binary->file, place);
    else
        copy_from_memory(binary, entry, maps, count);
    if (binary->file.elf && read_headers(binary))
        return binary;
    destroy(binary);
    return NULL;
}

struct binary *binaries_get(struct binaries *binaries, pid_t entry, const char *path,
                            const struct procfs_map *maps, size_t count)
{
    struct stat status = {0};
    char *place = find_file(entry, path, maps, &status);
    // A new file may have the inode of an old one.
    uint64_t key = hash_combine(hash_word(maps->file), timespec_nanoseconds(status.st_mtim));
    struct binary *binary = map_get_pointer(&binaries->by_key, key);
    if (binary) {
        binaries->unused -= !binary->users++;
    } else if ((binary = create(entry, path, place, maps, count))) {
        binary->key = key;
        binary->users = 1;
        map_put_pointer(&binaries->by_key, key, binary);
    }
    free(place);
    return binary;
}

// Some are kept, since the same programs tend to be run again and again.
void binaries_put(struct binaries *binaries, struct binary *binary)
{
    if (!binary || --binary->users || ++binaries->unused <= MOST_UNUSED)
        return;
    binaries->unused--;
    map_remove(&binaries->by_key, binary->key);
    destroy(binary);
}

void binaries_free(struct binaries *binaries)
{
    MAP_FOR_EACH (entry, &binaries->by_key)
        destroy((struct binary *)(uintptr_t)entry->value);
    map_free(&binaries->by_key);
}

Dwarf_Frame *binary_row(struct binary *binary, uint64_t address)
{
    uint64_t known = map_get(&binary->rows, address);
    if (known)
        return known == NO_ROW ? NULL : (Dwarf_Frame *)(uintptr_t)known;
    if (binary->rows.count >= MOST_ROWS)
        forget_rows(binary);
    if (!binary->tables)
        binary->tables = dwarf_getcfi_elf(binary->file.elf);
    Dwarf_Frame *row = NULL;
    if (dwarf_cfi_addrframe(binary->tables, address, &row) != 0)
        row = NULL;
    map_put(&binary->rows, address, row ? (uintptr_t)row : NO_ROW);
    return row;
}
