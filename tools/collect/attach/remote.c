#include "tools/collect/attach/remote.h"

#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "runtime/shared/base/compiler.h"
#include "tools/collect/process/procfs.h"

enum {
    MOST_SEGMENTS = 32,
    MOST_DYNAMIC_ENTRIES = 1024,
    MOST_LINKS = 1 << 14, // Of a list or a chain, which the process may have bent into a circle.
    MOST_NAME_BYTES = 64,
    MOST_CODE_BYTES = 16 << 20,
    CODE_PIECE_BYTES = 16 << 10,
};

static void open_memory(void *context, pid_t entry)
{
    struct remote *remote = context;
    char path[sizeof "/proc/-2147483648/mem"];
    if (remote->memory >= 0)
        return;
    snprintf(path, sizeof path, "/proc/%d/mem", (int)entry);
    remote->entry = entry;
    remote->memory = open(path, O_RDWR | O_CLOEXEC);
    if (remote->memory >= 0 && !remote_auxiliary(remote, AT_PAGESZ))
        remote_close(remote);
}

bool remote_open(struct remote *remote, pid_t pid)
{
    pid_t entry = procfs_entry(pid);
    *remote = (struct remote){.pid = pid, .memory = -1};
    open_memory(remote, entry);
    if (remote->memory < 0 && entry)
        procfs_list(entry, open_memory, remote);
    return remote->memory >= 0;
}

void remote_close(struct remote *remote)
{
    if (remote->memory >= 0)
        close(remote->memory);
    remote->memory = -1;
}

bool remote_read(const struct remote *remote, uint64_t address, void *bytes, size_t size)
{
    return pread(remote->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

bool remote_write(const struct remote *remote, uint64_t address, const void *bytes, size_t size)
{
    return pwrite(remote->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

uint64_t remote_word(const struct remote *remote, uint64_t address)
{
    uint64_t word;
    return remote_read(remote, address, &word, sizeof word) ? word : 0;
}

static uint32_t half_word(const struct remote *remote, uint64_t table, uint64_t index)
{
    uint32_t half;
    return remote_read(remote, table + index * sizeof half, &half, sizeof half) ? half : 0;
}

uint64_t remote_auxiliary(const struct remote *remote, uint64_t type)
{
    struct buffer file = {0};
    uint64_t pair[2], value = 0;
    procfs_read(remote->entry, "auxv", &file);
    for (size_t at = 0; at + sizeof pair <= file.size; at += sizeof pair) {
        memcpy(pair, file.bytes + at, sizeof pair);
        value = pair[0] == type ? pair[1] : value;
    }
    buffer_free(&file);
    return value;
}

// Of a shared object, which has its headers at its bias.
static Elf64_Phdr find_segment(const struct remote *remote, uint64_t bias, uint32_t type,
                               uint32_t flags)
{
    Elf64_Ehdr header;
    Elf64_Phdr segments[MOST_SEGMENTS];
    if (!remote_read(remote, bias, &header, sizeof header) || header.e_phnum > MOST_SEGMENTS ||
        !remote_read(remote, bias + header.e_phoff, segments, header.e_phnum * sizeof *segments))
        return (Elf64_Phdr){0};
    for (size_t i = 0; i < header.e_phnum; i++)
        if (segments[i].p_type == type && (segments[i].p_flags & flags) == flags)
            return segments[i];
    return (Elf64_Phdr){0};
}

struct remote_object remote_loader(const struct remote *remote)
{
    uint64_t bias = remote_auxiliary(remote, AT_BASE);
    uint64_t dynamic = bias ? find_segment(remote, bias, PT_DYNAMIC, 0).p_vaddr : 0;
    return dynamic ? (struct remote_object){.bias = bias, .dynamic = bias + dynamic}
                   : (struct remote_object){0};
}

struct query {
    const struct remote *remote;
    const char *name;
    uint64_t symbols, strings, gnu_hash, old_hash;
    Elf64_Sym found;
};

static void find_tables(struct query *query, struct remote_object object)
{
    Elf64_Dyn entries[MOST_DYNAMIC_ENTRIES];
    ssize_t size = pread(query->remote->memory, entries, sizeof entries, (off_t)object.dynamic);
    for (ssize_t i = 0; i < size / (ssize_t)sizeof *entries && entries[i].d_tag; i++) {
        // The loader has relocated the addresses in most dynamic sections.
        uint64_t address = entries[i].d_un.d_ptr;
        address += address < object.bias ? object.bias : 0;
        if (entries[i].d_tag == DT_SYMTAB)
            query->symbols = address;
        else if (entries[i].d_tag == DT_STRTAB)
            query->strings = address;
        else if (entries[i].d_tag == DT_GNU_HASH)
            query->gnu_hash = address;
        else if (entries[i].d_tag == DT_HASH)
            query->old_hash = address;
    }
}

static bool matches(struct query *query, uint32_t index)
{
    char name[MOST_NAME_BYTES];
    size_t size = LESSER(strlen(query->name) + 1, sizeof name);
    return remote_read(query->remote, query->symbols + index * sizeof query->found, &query->found,
                       sizeof query->found) &&
           query->found.st_shndx != SHN_UNDEF &&
           remote_read(query->remote, query->strings + query->found.st_name, name, size) &&
           memcmp(name, query->name, size) == 0;
}

static bool search_gnu_hash(struct query *query)
{
    uint32_t head[4], hash = 5381;
    if (!remote_read(query->remote, query->gnu_hash, head, sizeof head) || !head[0])
        return false;
    for (const char *letter = query->name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    uint64_t buckets = query->gnu_hash + sizeof head + head[2] * sizeof(uint64_t);
    uint32_t first = half_word(query->remote, buckets, hash % head[0]);
    for (uint32_t index = first; first && index - first < MOST_LINKS; index++) {
        uint32_t link = half_word(query->remote, buckets, (uint64_t)head[0] + index - head[1]);
        if (link >> 1 == hash >> 1 && matches(query, index))
            return true;
        if (link & 1)
            break;
    }
    return false;
}

// The older table is rare enough to serve only for its count of symbols.
static bool search_all(struct query *query)
{
    uint32_t count = half_word(query->remote, query->old_hash, 1);
    for (uint32_t index = 1; index < LESSER(count, MOST_LINKS); index++)
        if (matches(query, index))
            return true;
    return false;
}

struct remote_symbol remote_symbol(const struct remote *remote, struct remote_object object,
                                   const char *name)
{
    struct query query = {.remote = remote, .name = name};
    find_tables(&query, object);
    if (!(query.gnu_hash ? search_gnu_hash(&query) : search_all(&query)))
        return (struct remote_symbol){0};
    return (struct remote_symbol){object.bias + query.found.st_value, query.found.st_size,
                                  query.found.st_value};
}

struct remote_object remote_definer(const struct remote *remote, uint64_t link_map,
                                    const char *name)
{
    struct link_map map;
    for (int i = 0; i < MOST_LINKS && remote_read(remote, link_map, &map, sizeof map); i++) {
        struct remote_object object = {link_map, map.l_addr, (uintptr_t)map.l_ld};
        if (remote_symbol(remote, object, name).address)
            return object;
        link_map = (uintptr_t)map.l_next;
    }
    return (struct remote_object){0};
}

uint64_t remote_last_link_map(const struct remote *remote, uint64_t link_map)
{
    uint64_t next = link_map;
    for (int i = 0; i < MOST_LINKS && next; i++) {
        link_map = next;
        next = remote_word(remote, link_map + offsetof(struct link_map, l_next));
    }
    return link_map;
}

uint64_t remote_find_code(const struct remote *remote, struct remote_object object,
                          const char *bytes, size_t size)
{
    Elf64_Phdr code = find_segment(remote, object.bias, PT_LOAD, PF_X);
    uint64_t start = object.bias + code.p_vaddr, length = LESSER(code.p_filesz, MOST_CODE_BYTES);
    char piece[CODE_PIECE_BYTES];
    for (uint64_t done = 0; done < length; done += sizeof piece - size) {
        size_t wanted = LESSER(sizeof piece, length - done);
        const char *found = remote_read(remote, start + done, piece, wanted)
                                ? memmem(piece, wanted, bytes, size)
                                : NULL;
        if (found)
            return start + done + (uint64_t)(found - piece);
    }
    return 0;
}
