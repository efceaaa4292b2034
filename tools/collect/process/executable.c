#include "tools/collect/process/executable.h"

#include <fcntl.h>
#include <gelf.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "runtime/shared/base/compiler.h"
#include "tools/text/message.h"

// The drain waits meanwhile, so a huge table is searched only in part.
enum { MAX_SYMBOLS = 500000 };

extern const ElfW(Ehdr) own_header __asm__("__ehdr_start") HIDDEN;

static int open_regular(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    // One that may only be run still shows its mode.
    return file >= 0 ? file : open(path, O_PATH | O_CLOEXEC);
}

int executable_open(const char *path)
{
    const char *directories = getenv("PATH");
    if (strchr(path, '/') || !directories)
        return open_regular(path);
    int file = -1;
    while (file < 0 && *directories) {
        size_t length = strcspn(directories, ":");
        char *candidate = string_format("%.*s/%s", (int)length, directories, path);
        file = open_regular(candidate);
        free(candidate);
        directories += length + (directories[length] == ':');
    }
    return file;
}

static bool is_privileged(int file)
{
    struct stat status;
    if (fstat(file, &status) != 0)
        return false;
    return ((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
           ((status.st_mode & S_ISGID) && status.st_gid != getgid()) ||
           (getuid() != 0 && fgetxattr(file, "security.capability", NULL, 0) > 0);
}

static bool has_interpreter(Elf *elf)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_INTERP)
            return true;
    return false;
}

// The loader has no interpreter either, and ldd runs it as a program.
static bool has_soname(Elf_Scn *section)
{
    GElf_Dyn entry;
    Elf_Data *data = elf_getdata(section, NULL);
    for (int i = 0; data && gelf_getdyn(data, i, &entry); i++)
        if (entry.d_tag == DT_SONAME)
            return true;
    return false;
}

// The library itself notices an exported malloc. These are the entry points that it cannot.
static const char *hidden_allocator(const char *name, const GElf_Sym *symbol)
{
    static const char *const prefixed[] = {"je_malloc", "_rjem_malloc", "mi_malloc",
                                           "mi_malloc_aligned", "tc_malloc"};
    for (size_t i = 0; i < COUNT_OF(prefixed); i++)
        if (name[0] == prefixed[i][0] && strcmp(name, prefixed[i]) == 0)
            return prefixed[i];
    bool is_hidden = GELF_ST_BIND(symbol->st_info) == STB_LOCAL;
    return is_hidden && strcmp(name, "malloc") == 0 ? "malloc" : NULL;
}

static const char *find_allocator(Elf *elf, Elf_Scn *section, const GElf_Shdr *header)
{
    GElf_Sym symbol;
    Elf_Data *data = elf_getdata(section, NULL);
    for (int i = 0; data && i < MAX_SYMBOLS && gelf_getsym(data, i, &symbol); i++) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF)
            continue;
        const char *name = elf_strptr(elf, header->sh_link, symbol.st_name);
        const char *allocator = name ? hidden_allocator(name, &symbol) : NULL;
        if (allocator)
            return allocator;
    }
    return NULL;
}

static void inspect_sections(Elf *elf, struct executable_traits *traits)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        const char *name = elf_strptr(elf, names, header.sh_name);
        if (name && (!strcmp(name, ".go.buildinfo") || !strcmp(name, ".note.go.buildid")))
            traits->go = true;
        if (traits->is_static && header.sh_type == SHT_DYNAMIC && has_soname(section)) {
            traits->is_static = false;
            traits->is_loader = true;
        }
        if ((header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM) && !traits->allocator)
            traits->allocator = find_allocator(elf, section, &header);
    }
}

struct executable_traits executable_inspect(int file)
{
    struct executable_traits traits = {.privileged = is_privileged(file)};
    GElf_Ehdr header;
    elf_version(EV_CURRENT);
    // Read, not mapped: a file that shrinks meanwhile must not crash the collector.
    Elf *elf = elf_begin(file, ELF_C_READ, NULL);
    if (elf && gelf_getehdr(elf, &header)) {
        traits.is_static = !has_interpreter(elf);
        traits.foreign =
            !traits.is_static && (header.e_machine != own_header.e_machine ||
                                  header.e_ident[EI_CLASS] != own_header.e_ident[EI_CLASS]);
        inspect_sections(elf, &traits);
    }
    elf_end(elf);
    return traits;
}

uint64_t executable_zeroed_bytes(int file)
{
    uint64_t bytes = 0, page = (uint64_t)getpagesize();
    GElf_Phdr segment;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ, NULL);
    for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD)
            bytes = ((segment.p_vaddr + segment.p_memsz + page - 1) & -page) -
                    ((segment.p_vaddr + segment.p_filesz + page - 1) & -page);
    elf_end(elf);
    return bytes;
}
