#include "tools/symbols/files/binary.h"

#include <unistd.h>

#include <elfutils/libdwelf.h>

#include "runtime/shared/base/memory.h"
#include "tools/symbols/names/demangle.h"

struct binary *binary_open(struct search *search, struct catalog_module module,
                           struct fingerprint fingerprint)
{
    struct binary *binary = memory_zeroed(1, sizeof *binary);
    binary->search = search;
    binary->module = module;
    binary->adopted = -1;
    binary->files.fingerprint = fingerprint;
    search_binary(search, module, &binary->files);
    return binary;
}

void binary_adopt(struct binary *binary, int descriptor)
{
    if (descriptor < 0)
        return;
    binary->files.binary = search_descriptor(binary->search, binary->module, descriptor);
    if (binary->files.binary.path)
        binary->adopted = descriptor;
    else
        close(descriptor);
}

void binary_close(struct binary *binary)
{
    if (!binary)
        return;
    struct stat status;
    // A forked copy of the collector may have closed it, and used its number again.
    if (binary->adopted >= 0 && fstat(binary->adopted, &status) == 0 &&
        status.st_ino == binary->files.binary.status.st_ino)
        close(binary->adopted);
    dwarf_index_destroy(binary->index);
    dwarf_file_close(&binary->debug);
    dwarf_file_close(&binary->supplement);
    symbol_table_free(&binary->symbols);
    free(binary);
}

static bool reopen(struct elf_file *file, const struct found_file *found)
{
    return found->path && elf_file_reopen(file, found->path, &found->status);
}

static void find_debug_file(struct binary *binary)
{
    if (!binary->debug_file_was_sought)
        search_debug_file(binary->search, binary->module, &binary->files);
    binary->debug_file_was_sought = true;
}

static void read_symbols(struct binary *binary)
{
    if (binary->symbols_are_read)
        return;
    binary->symbols_are_read = true;
    struct module_files *files = &binary->files;
    find_debug_file(binary);
    struct elf_file file;
    if (reopen(&file, files->debug.has_full_symbols ? &files->debug : &files->binary))
        symbol_table_read(&binary->symbols, &file);
}

// Left to itself, libdw would take any file of the right name.
static bool attach_supplement(struct binary *binary)
{
    const char *name;
    const void *build_id;
    ssize_t length = dwelf_dwarf_gnu_debugaltlink(binary->debug.dwarf, &name, &build_id);
    if (length <= 0)
        return length == 0;
    struct found_file found = search_supplement(binary->search, binary->files.debug.path, name,
                                                (struct text){build_id, (size_t)length});
    struct elf_file file;
    if (!reopen(&file, &found) || !dwarf_file_open(&binary->supplement, &file))
        return false;
    dwarf_setalt(binary->debug.dwarf, binary->supplement.dwarf);
    return true;
}

static void read_dwarf(struct binary *binary)
{
    if (binary->dwarf_is_read)
        return;
    binary->dwarf_is_read = true;
    find_debug_file(binary);
    struct elf_file file;
    if (!binary->files.debug.has_dwarf || !reopen(&file, &binary->files.debug))
        return;
    if (dwarf_file_open(&binary->debug, &file) && attach_supplement(binary))
        binary->index = dwarf_index_create(binary->debug.dwarf, &binary->search->pool);
    else
        binary->dwarf_is_unusable = true;
}

void binary_find_call(struct binary *binary, uint64_t offset, source_chain *chain)
{
    read_symbols(binary);
    read_dwarf(binary);
    // The return address itself may belong to the next line, or to the next function.
    uint64_t call = offset - 1;
    const struct range *symbol = symbol_table_find(&binary->symbols.functions, call);
    chain->count = 0;
    if (binary->index)
        dwarf_index_find(binary->index, call, symbol ? symbol->value : NULL, chain);
    if (!chain->count && symbol)
        ARRAY_ADD(chain)->function = demangle_or_keep(&binary->search->pool, symbol->value);
}

bool binary_has_lines(struct binary *binary)
{
    read_dwarf(binary);
    return binary->index;
}

struct ranges *binary_variables(struct binary *binary)
{
    read_symbols(binary);
    return &binary->symbols.variables;
}
