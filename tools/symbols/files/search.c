#include "tools/symbols/files/search.h"

#include <dirent.h>
#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "tools/symbols/files/debuginfod.h"
#include "tools/symbols/names/wrappers.h"

#define SYSTEM_DEBUG_DIRECTORY "/usr/lib/debug"

enum { MAX_BUILD_ID_BYTES = 64 };

// One search for one file.
struct hunt {
    struct search *search;
    struct text build_id;
    struct fingerprint fingerprint;
    const char *link; // The debuglink's name, or NULL.
    uint32_t link_checksum;
    bool wants_debug_file;
    bool saw_another;
    struct found_file best;
};

static const char *root_of(const struct search *search)
{
    return search->options.sysroot ? search->options.sysroot : "";
}

static bool belongs(struct hunt *hunt, const struct elf_file *file)
{
    if (hunt->build_id.length)
        return elf_file_has_build_id(file, hunt->build_id);
    if (hunt->link && elf_file_checksum(file) == hunt->link_checksum)
        return true;
    return hunt->fingerprint.size == (uint64_t)file->status.st_size &&
           hunt->fingerprint.checksum == elf_file_checksum(file);
}

static int richness(const struct found_file *file)
{
    return (file->path != NULL) + file->has_full_symbols + 2 * file->has_dwarf;
}

static bool is_over(const struct hunt *hunt)
{
    return hunt->wants_debug_file ? hunt->best.has_dwarf : hunt->best.path != NULL;
}

static void keep_if_richer(struct hunt *hunt, const struct elf_file *file, const char *path)
{
    struct found_file found = {
        .path = name_pool_add(&hunt->search->pool, text_of(path)),
        .status = file->status,
        .has_dwarf = elf_file_has_dwarf(file),
        .has_full_symbols = elf_file_section(file, SHT_SYMTAB) != NULL,
    };
    if (richness(&found) > richness(&hunt->best))
        hunt->best = found;
}

PRINTF_LIKE(2, 3) static void try_path(struct hunt *hunt, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    struct elf_file file;
    if (is_over(hunt) || length < 0 || length >= PATH_MAX || !elf_file_open(&file, path))
        return;
    if (belongs(hunt, &file))
        keep_if_richer(hunt, &file, path);
    else
        hunt->saw_another = true;
    elf_file_close(&file);
}

static bool has_usable_build_id(const struct hunt *hunt)
{
    return hunt->build_id.length >= 2 && hunt->build_id.length <= MAX_BUILD_ID_BYTES;
}

static void try_build_id(struct hunt *hunt, const char *root, const char *directory)
{
    char hex[2 * MAX_BUILD_ID_BYTES + 1];
    if (!has_usable_build_id(hunt))
        return;
    for (size_t index = 0; index < hunt->build_id.length; index++)
        snprintf(hex + 2 * index, 3, "%02x", (unsigned char)hunt->build_id.bytes[index]);
    try_path(hunt, "%s%s/.build-id/%.2s/%s.debug", root, directory, hex, hex + 2);
}

static void try_each_file(struct hunt *hunt, const char *directory)
{
    DIR *listing = is_over(hunt) ? NULL : opendir(directory);
    if (!listing)
        return;
    for (const struct dirent *entry; !is_over(hunt) && (entry = readdir(listing));)
        try_path(hunt, "%s/%s", directory, entry->d_name);
    closedir(listing);
}

static int directory_length(const char *path)
{
    return (int)(basename(path) - path);
}

static void try_user_directories(struct hunt *hunt, const char *path)
{
    const struct symbols_options *options = &hunt->search->options;
    for (size_t index = 0; index < options->debug_directory_count; index++) {
        const char *directory = options->debug_directories[index];
        try_build_id(hunt, "", directory);
        try_build_id(hunt, directory, SYSTEM_DEBUG_DIRECTORY);
        try_path(hunt, "%s/%s", directory, basename(path));
        try_path(hunt, "%s/%s", directory, path);
        try_path(hunt, "%s/%s.debug", directory, path);
        if (hunt->link)
            try_path(hunt, "%s/%.*s%s", directory, directory_length(path), path, hunt->link);
        try_each_file(hunt, directory);
    }
}

static void try_system_directories(struct hunt *hunt, const char *path)
{
    const char *root = root_of(hunt->search);
    int length = directory_length(path);
    try_build_id(hunt, root, SYSTEM_DEBUG_DIRECTORY);
    if (!hunt->link)
        return;
    try_path(hunt, "%s%.*s%s", root, length, path, hunt->link);
    try_path(hunt, "%s%.*s.debug/%s", root, length, path, hunt->link);
    try_path(hunt, "%s" SYSTEM_DEBUG_DIRECTORY "%.*s%s", root, length, path, hunt->link);
}

static void try_servers(struct hunt *hunt)
{
    struct search *search = hunt->search;
    if (is_over(hunt) || search->options.offline || search->download_problem ||
        !has_usable_build_id(hunt))
        return;
    char *path = debuginfod_fetch(hunt->build_id, &search->download_problem);
    if (path)
        try_path(hunt, "%s", path);
    free(path);
}

// The change time cannot be set back, so an old one proves that this file is the one that ran.
static void try_by_age(struct hunt *hunt, const char *path)
{
    struct elf_file file;
    if (hunt->search->options.sysroot || !elf_file_open(&file, path))
        return;
    if (timespec_nanoseconds(file.status.st_ctim) <= hunt->search->start_realtime_ns) {
        hunt->fingerprint.size = (uint64_t)file.status.st_size;
        hunt->fingerprint.checksum = elf_file_checksum(&file);
        keep_if_richer(hunt, &file, path);
    } else {
        hunt->saw_another = true;
    }
    elf_file_close(&file);
}

void search_binary(struct search *search, struct catalog_module module, struct module_files *files)
{
    struct hunt hunt = {
        .search = search, .build_id = module.build_id, .fingerprint = files->fingerprint};
    if (module.build_id.length || hunt.fingerprint.size)
        try_path(&hunt, "%s%s", root_of(search), module.path);
    else
        try_by_age(&hunt, module.path);
    files->changed = hunt.saw_another;
    try_user_directories(&hunt, module.path);
    files->binary = hunt.best;
    files->fingerprint = hunt.fingerprint;
}

struct found_file search_descriptor(struct search *search, struct catalog_module module,
                                    int descriptor)
{
    struct hunt hunt = {.search = search};
    struct elf_file file;
    const char *path = name_pool_format(&search->pool, "/proc/self/fd/%d", descriptor);
    if (elf_file_open(&file, path) &&
        (!module.build_id.length || elf_file_has_build_id(&file, module.build_id)))
        keep_if_richer(&hunt, &file, path);
    elf_file_close(&file);
    return hunt.best;
}

static void read_debuglink(struct hunt *hunt, const struct found_file *binary)
{
    struct elf_file file;
    if (!binary->path || !elf_file_reopen(&file, binary->path, &binary->status))
        return;
    const char *link = dwelf_elf_gnu_debuglink(file.elf, &hunt->link_checksum);
    hunt->link = name_pool_add(&hunt->search->pool, text_of(link));
    elf_file_close(&file);
}

void search_debug_file(struct search *search, struct catalog_module module,
                       struct module_files *files)
{
    struct hunt hunt = {
        .search = search,
        .build_id = module.build_id,
        .wants_debug_file = true,
        .best = files->binary,
    };
    if (!is_over(&hunt))
        read_debuglink(&hunt, &files->binary);
    try_user_directories(&hunt, module.path);
    bool was_over = is_over(&hunt);
    try_system_directories(&hunt, module.path);
    try_servers(&hunt);
    // Every stack passes through the C library, and expanding its DWARF takes longer than a short
    // program runs. Its symbol table is enough, unless the user points at the file.
    if (!was_over && module_is_c_library(module.path))
        hunt.best.has_dwarf = false;
    files->debug = hunt.best;
}

struct found_file search_supplement(struct search *search, const char *owner, const char *name,
                                    struct text build_id)
{
    struct hunt hunt = {.search = search, .build_id = build_id};
    if (name[0] == '/')
        try_path(&hunt, "%s%s", root_of(search), name);
    else
        try_path(&hunt, "%.*s%s", directory_length(owner), owner, name);
    if (strstr(name, SYSTEM_DEBUG_DIRECTORY "/") == name)
        try_user_directories(&hunt, name + strlen(SYSTEM_DEBUG_DIRECTORY));
    try_user_directories(&hunt, name);
    try_system_directories(&hunt, name);
    try_servers(&hunt);
    return hunt.best;
}
