#include "tools/symbols/sources.h"

#include <limits.h>

#include "tools/symbols/files/binary.h"
#include "tools/symbols/names/demangle.h"
#include "tools/symbols/names/wrappers.h"

static void warn(struct sources *sources, const char *subject, const char *predicate)
{
    const char *sentence =
        name_pool_format(&sources->search.pool, "%.*s %s", PATH_MAX, subject, predicate);
    if (map_get(&sources->warned, (uintptr_t)sentence))
        return;
    map_put(&sources->warned, (uintptr_t)sentence, true);
    *ARRAY_ADD(&sources->warnings) = sentence;
}

#define NO_NAMES "so its code has no names: pass --debug-dir or --sysroot with the recorded file"

static void warn_about(struct sources *sources, uint64_t id, const struct binary *binary)
{
    const struct stored_module *stored = stored_module(&sources->stored, id);
    const struct module_files *files = &binary->files;
    const char *path = binary->module.path;
    bool has_names = (stored && stored->was_found) || files->binary.path || files->debug.path;
    if (files->changed && has_names)
        warn(sources, path, "has changed since the recording; the names shown are the old file's");
    else if (files->changed)
        warn(sources, path, "has changed since the recording began, " NO_NAMES);
    else if (!has_names && path[0] == '/')
        warn(sources, path, "cannot be read, " NO_NAMES);
    if (binary->dwarf_is_unusable)
        warn(sources, files->debug.path,
             "has debug information that is damaged or lacks its dwz supplement");
    if (sources->search.download_problem)
        warn(sources,
             "No debug files come from DEBUGINFOD_URLS:", sources->search.download_problem);
}

// NULL for an unknown module, and for holdup's own.
static struct binary *binary_of(struct sources *sources, uint64_t id)
{
    struct binary *binary = map_get_pointer(&sources->binaries, id);
    struct catalog_module module = catalog_module(sources->catalog, id);
    if (binary || !module.path || !module.path[0] || module_is_holdup(module.path))
        return binary;
    const struct stored_module *stored = stored_module(&sources->stored, id);
    binary = binary_open(&sources->search, module,
                         stored ? stored->fingerprint : (struct fingerprint){0});
    map_put_pointer(&sources->binaries, id, binary);
    return binary;
}

enum { KNOWS_FILE = 1, KNOWS_FUNCTION = 2, KNOWS_ALL = 3 };

static int knowledge(const source_chain *chain)
{
    if (!chain || !chain->count)
        return 0;
    return (chain->items->function ? KNOWS_FUNCTION : 0) | (chain->items->file ? KNOWS_FILE : 0);
}

static const char *name_of(struct sources *sources, uint32_t name)
{
    return name_pool_add(&sources->search.pool, text_of(catalog_name(sources->catalog, name)));
}

const char *sources_qualified_name(struct sources *sources, struct catalog_frame frame)
{
    return name_of(sources, catalog_location(sources->catalog, frame.location).name);
}

const source_chain *sources_frame(struct sources *sources, uint64_t id)
{
    struct catalog_frame frame = catalog_frame(sources->catalog, id);
    const source_chain *stored = stored_chain(&sources->stored, id);
    struct binary *binary = binary_of(sources, frame.module);
    sources->found.count = 0;
    if (frame.kind == FRAME_GENERATED && !frame.location && !stored)
        ARRAY_ADD(&sources->found)->function =
            perf_maps_find_call(&sources->perf_maps, &sources->search, frame);
    if (frame.location) {
        struct catalog_location place = catalog_location(sources->catalog, frame.location);
        *ARRAY_ADD(&sources->found) = (struct source_frame){
            name_of(sources, place.function), name_of(sources, place.file), place.line};
    }
    int known = knowledge(stored);
    if (binary && known != KNOWS_ALL && (known != KNOWS_FUNCTION || binary_has_lines(binary)))
        binary_find_call(binary, frame.offset, &sources->found);
    if (binary)
        warn_about(sources, frame.module, binary);
    return stored && known >= knowledge(&sources->found) ? stored : &sources->found;
}

const char *sources_variable(struct sources *sources, uint64_t module, uint64_t offset,
                             uint64_t *within)
{
    struct stored_module *stored = stored_module(&sources->stored, module);
    const struct range *variable = stored ? ranges_find(&stored->variables, offset) : NULL;
    const char *name = variable ? variable->value : NULL;
    struct binary *binary = binary_of(sources, module);
    if (binary && !variable) {
        variable = symbol_table_find(binary_variables(binary), offset);
        name = variable ? demangle_or_keep(&sources->search.pool, variable->value) : NULL;
    }
    if (binary)
        warn_about(sources, module, binary);
    *within = variable ? offset - variable->start : 0;
    return name;
}

void sources_free(struct sources *sources)
{
    MAP_FOR_EACH (entry, &sources->binaries)
        binary_close(map_get_pointer(&sources->binaries, entry->key));
    map_free(&sources->binaries);
    map_free(&sources->warned);
    perf_maps_free(&sources->perf_maps);
    stored_names_free(&sources->stored);
    name_pool_free(&sources->search.pool);
    ARRAY_FREE(&sources->found);
    ARRAY_FREE(&sources->warnings);
}
