// Finds a module's binary and its debug file on this machine. A file counts only if its build id or
// its checksum proves that it belongs to the recorded binary.
#pragma once

#include "tools/symbols/files/elf_file.h"
#include "tools/symbols/names/pool.h"
#include "tools/symbols/symbols.h"

// What the searches for one trace share.
struct search {
    struct symbols_options options;
    uint64_t start_realtime_ns; // With no other proof, a binary must be older than this.
    struct name_pool pool;
    const char *download_problem; // Once it is set, no server is asked again.
};

// Stands in for the build id of a binary that has none.
struct fingerprint {
    uint64_t size; // 0 where unknown.
    uint64_t checksum;
};

struct found_file {
    const char *path; // NULL where nothing was found.
    struct stat status;
    bool has_dwarf, has_full_symbols;
};

struct module_files {
    struct found_file binary, debug;
    struct fingerprint fingerprint;
    bool changed; // Another binary has taken the module's place.
};

void search_binary(struct search *search, struct catalog_module module, struct module_files *files);
// A file that a process has mapped as this module. The descriptor must stay open.
struct found_file search_descriptor(struct search *search, struct catalog_module module,
                                    int descriptor);
// After search_binary. May download, unless the options say `offline`.
void search_debug_file(struct search *search, struct catalog_module module,
                       struct module_files *files);
// The file with the entries that dwz has moved out of the one at `owner`.
struct found_file search_supplement(struct search *search, const char *owner, const char *name,
                                    struct text build_id);
