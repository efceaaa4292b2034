#include "tools/symbols/files/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

int open_regular_file(const char *path, struct stat *status)
{
    if (stat(path, status) != 0 || !S_ISREG(status->st_mode))
        return -1;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor >= 0 && (fstat(descriptor, status) != 0 || !S_ISREG(status->st_mode))) {
        close(descriptor);
        return -1;
    }
    return descriptor;
}

uint64_t timespec_nanoseconds(struct timespec time)
{
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

bool elf_file_open(struct elf_file *file, const char *path)
{
    *file = (struct elf_file){0};
    file->descriptor = open_regular_file(path, &file->status);
    if (file->descriptor < 0)
        return false;
    // An empty file may be one of the kernel's, where reading blocks or takes data away.
    if (file->status.st_size > 0 && elf_version(EV_CURRENT) != EV_NONE)
        file->elf = elf_begin(file->descriptor, ELF_C_READ, NULL);
    if (file->elf && elf_kind(file->elf) == ELF_K_ELF)
        return true;
    elf_end(file->elf);
    close(file->descriptor);
    file->elf = NULL;
    return false;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           timespec_nanoseconds(a->st_mtim) == timespec_nanoseconds(b->st_mtim);
}

bool elf_file_reopen(struct elf_file *file, const char *path, const struct stat *status)
{
    if (elf_file_open(file, path) && !is_same_file(&file->status, status))
        elf_file_close(file);
    return file->elf;
}

bool elf_file_detach(struct elf_file *file)
{
    struct stat now;
    bool unchanged = fstat(file->descriptor, &now) == 0 && is_same_file(&now, &file->status);
    elf_cntl(file->elf, ELF_C_FDDONE);
    close(file->descriptor);
    file->descriptor = -1;
    return unchanged;
}

void elf_file_close(struct elf_file *file)
{
    if (!file->elf)
        return;
    elf_end(file->elf);
    if (file->descriptor >= 0)
        close(file->descriptor);
    file->elf = NULL;
}

bool elf_file_has_build_id(const struct elf_file *file, struct text build_id)
{
    const void *bytes;
    ssize_t length = dwelf_elf_gnu_build_id(file->elf, &bytes);
    return length > 0 && (size_t)length == build_id.length &&
           memcmp(bytes, build_id.bytes, build_id.length) == 0;
}

uint32_t elf_file_checksum(const struct elf_file *file)
{
    unsigned char bytes[64 << 10];
    unsigned long checksum = 0;
    ssize_t size;
    for (off_t at = 0; (size = pread(file->descriptor, bytes, sizeof bytes, at)) > 0; at += size)
        checksum = crc32(checksum, bytes, (unsigned)size);
    return (uint32_t)checksum;
}

Elf_Scn *elf_file_section(const struct elf_file *file, uint32_t type)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == type)
            return section;
    return NULL;
}

const char *elf_file_section_name(const struct elf_file *file, const GElf_Shdr *header)
{
    size_t names;
    if (elf_getshdrstrndx(file->elf, &names) != 0)
        return "";
    const char *name = elf_strptr(file->elf, names, header->sh_name);
    return name ? name : "";
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
            continue;
        const char *name = elf_file_section_name(file, &header);
        if (strcmp(name, ".debug_info") == 0 || strcmp(name, ".zdebug_info") == 0)
            return true;
    }
    return false;
}
