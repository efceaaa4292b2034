#include "tools/symbols/symbols.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "runtime/shared/base/memory.h"
#include "tools/symbols/names/languages.h"
#include "tools/symbols/names/shorten.h"
#include "tools/symbols/names/wrappers.h"
#include "tools/symbols/sources.h"

enum {
    // A program may still write its map while it exits.
    PERF_MAP_GRACE_NS = 2000 * 1000 * 1000,
    // How many nameless functions a wrapper is taken to have beneath it.
    MAX_WRAPPER_HELPERS = 2,
};

// What has been worked out about a string; never 0.
enum trait { TRAIT_KNOWN = 1, TRAIT_WRAPPER = 2, TRAIT_HOLDUP = 4 };

// What one frame of the catalog stands for, innermost first. A marker stands for nothing.
struct named_frame {
    struct symbol_frame *frames;
    size_t count;
    size_t own_frames; // The innermost ones, which are holdup's.
};

struct symbols {
    struct sources sources;
    ARRAY(struct named_frame) frames;                               // By id.
    struct map labels, function_traits, file_traits, module_traits; // By a string's address.
    struct map module_paths;                                        // By id.
    uint32_t native_frames; // No frame up to this id is generated or interpreted.
    struct symbol_stack scratch;
};

struct symbols *symbols_create(const struct catalog *catalog, const struct recording_info *info,
                               const struct symbols_options *options)
{
    struct symbols *symbols = memory_zeroed(1, sizeof *symbols);
    symbols->sources.catalog = catalog;
    symbols->sources.search.start_realtime_ns = info->start_realtime_ns;
    if (options)
        symbols->sources.search.options = *options;
    return symbols;
}

void symbols_destroy(struct symbols *symbols)
{
    if (!symbols)
        return;
    ARRAY_FOR_EACH (named, &symbols->frames)
        free(named->frames);
    ARRAY_FREE(&symbols->frames);
    ARRAY_FREE(&symbols->scratch.frames);
    map_free(&symbols->labels);
    map_free(&symbols->function_traits);
    map_free(&symbols->file_traits);
    map_free(&symbols->module_traits);
    map_free(&symbols->module_paths);
    sources_free(&symbols->sources);
    free(symbols);
}

bool symbols_add_block(struct symbols *symbols, const struct block *block)
{
    return stored_read(&symbols->sources.stored, &symbols->sources.search.pool, block);
}

void symbols_set_end(struct symbols *symbols, uint64_t end_time)
{
    symbols->sources.perf_maps.latest_ns =
        symbols->sources.search.start_realtime_ns + end_time + PERF_MAP_GRACE_NS;
}

static const char *module_path(struct symbols *symbols, uint32_t id)
{
    const char *path = map_get_pointer(&symbols->module_paths, id);
    if (path || !id)
        return path;
    path = catalog_module(symbols->sources.catalog, id).path;
    path = name_pool_add(&symbols->sources.search.pool, text_of(path));
    if (path)
        map_put_pointer(&symbols->module_paths, id, (void *)path);
    return path;
}

static const char *label_of(struct symbols *symbols, const struct symbol_frame *frame)
{
    struct name_pool *pool = &symbols->sources.search.pool;
    if (!frame->module)
        return frame->function ? frame->function
                               : name_pool_format(pool, "0x%" PRIx64, frame->offset);
    if (!frame->function)
        return name_pool_format(pool, "%.*s+0x%" PRIx64, NAME_MAX, basename(frame->module),
                                frame->offset);
    const char *label = map_get_pointer(&symbols->labels, (uintptr_t)frame->function);
    if (!label) {
        label = shorten_name(pool, frame->function);
        map_put_pointer(&symbols->labels, (uintptr_t)frame->function, (void *)label);
    }
    return label;
}

static bool is_users_wrapper(const struct symbols *symbols, const struct symbol_frame *frame)
{
    const struct symbols_options *options = &symbols->sources.search.options;
    return matches_any_pattern(frame->label, options->wrappers, options->wrapper_count) ||
           (frame->function &&
            matches_any_pattern(frame->function, options->wrappers, options->wrapper_count));
}

static uint64_t function_traits(struct symbols *symbols, const struct symbol_frame *frame)
{
    const char *name = frame->function ? frame->function : frame->label;
    uint64_t traits = map_get(&symbols->function_traits, (uintptr_t)name);
    if (traits)
        return traits;
    bool wrapper =
        (frame->function && wrapper_function(frame->label)) || is_users_wrapper(symbols, frame);
    traits = TRAIT_KNOWN | (wrapper ? TRAIT_WRAPPER : 0);
    map_put(&symbols->function_traits, (uintptr_t)name, traits);
    return traits;
}

static uint64_t path_traits(struct map *known, const char *path, bool (*is_wrapper)(const char *),
                            bool (*is_holdup)(const char *))
{
    uint64_t traits = path ? map_get(known, (uintptr_t)path) : TRAIT_KNOWN;
    if (traits)
        return traits;
    traits =
        TRAIT_KNOWN | (is_wrapper(path) ? TRAIT_WRAPPER : 0) | (is_holdup(path) ? TRAIT_HOLDUP : 0);
    map_put(known, (uintptr_t)path, traits);
    return traits;
}

static uint64_t traits_of(struct symbols *symbols, const struct symbol_frame *frame)
{
    return function_traits(symbols, frame) |
           path_traits(&symbols->file_traits, frame->file, wrapper_file, file_is_holdup_header) |
           path_traits(&symbols->module_traits, frame->module, wrapper_module, module_is_holdup);
}

static struct named_frame name_frame(struct symbols *symbols, uint64_t id,
                                     struct catalog_frame place)
{
    const source_chain *sources = sources_frame(&symbols->sources, id);
    size_t count = GREATER(sources->count, 1);
    struct symbol_frame *frames = memory_zeroed(count, sizeof *frames);
    struct named_frame named = {.frames = frames, .count = count};
    for (size_t index = 0; index < count; index++) {
        struct symbol_frame *frame = &frames[index];
        if (sources->count) {
            frame->function = sources->items[index].function;
            frame->file = sources->items[index].file;
            frame->line = sources->items[index].line;
        }
        frame->inlined = index + 1 < count;
        frame->module = module_path(symbols, place.module);
        frame->offset = place.offset;
        frame->kind = place.kind;
        frame->enters_with = catalog_location(symbols->sources.catalog, place.location).color;
        frame->label = sources_qualified_name(&symbols->sources, place) ?: label_of(symbols, frame);
        languages_classify(&symbols->sources.search.pool, frame);
        uint64_t traits = frame->hosted ? 0 : traits_of(symbols, frame);
        frame->wrapper |= traits & (TRAIT_WRAPPER | TRAIT_HOLDUP) ||
                          (frame->hosted && is_users_wrapper(symbols, frame));
        if (traits & TRAIT_HOLDUP && named.own_frames == index)
            named.own_frames++;
    }
    return named;
}

static struct named_frame find_frame(struct symbols *symbols, uint64_t id)
{
    if (id < symbols->frames.count && symbols->frames.items[id].count)
        return symbols->frames.items[id];
    struct catalog_frame place = catalog_frame(symbols->sources.catalog, id);
    if (place.kind == FRAME_MARKER)
        return (struct named_frame){0};
    ARRAY_EXTEND(&symbols->frames, id + 1);
    return symbols->frames.items[id] = name_frame(symbols, id, place);
}

// A stripped library keeps the names of its public wrappers, but not of the helpers that they call.
// The standard templates are no such wrappers: they also call back into the program.
static bool is_wrapper_helper(const struct symbol_stack *stack, size_t index)
{
    const char *module = stack->frames.items[index]->module;
    size_t end = LESSER(stack->frames.count, index + MAX_WRAPPER_HELPERS + 1);
    for (size_t outer = index; outer < end; outer++) {
        const struct symbol_frame *frame = stack->frames.items[outer];
        if (frame->module != module)
            return false;
        if (frame->function)
            return frame->wrapper && !strstr(frame->label, "std::");
    }
    return false;
}

// Among the first `count` frames. SIZE_MAX where all of those are wrappers.
static size_t find_caller(const struct symbol_stack *stack, size_t count)
{
    for (size_t index = 0; index < count; index++)
        if (!stack->frames.items[index]->wrapper && !is_wrapper_helper(stack, index))
            return index;
    return SIZE_MAX;
}

// From the innermost frame on, and at least `wanted` of them where the stack has as many.
static void name_frames(struct symbols *symbols, uint64_t stack, struct symbol_stack *out,
                        size_t wanted)
{
    const struct catalog *catalog = symbols->sources.catalog;
    out->frames.count = 0;
    out->cut = out->too_deep = out->merged = false;
    for (struct catalog_stack node = catalog_stack(catalog, stack);
         node.frame && out->frames.count < wanted; node = catalog_stack(catalog, node.outer)) {
        struct named_frame named = find_frame(symbols, node.frame);
        if (!named.count) {
            uint64_t marker = catalog_frame(catalog, node.frame).offset;
            out->too_deep |= marker == FRAME_OFFSET_TOO_DEEP;
            out->merged |= marker == FRAME_OFFSET_MERGED;
            out->cut |= marker != FRAME_OFFSET_TOO_DEEP;
        }
        for (size_t index = named.own_frames; index < named.count; index++)
            *ARRAY_ADD(&out->frames) = &named.frames[index];
    }
}

// SIZE_MAX where no frame is hosted.
static size_t find_hosted_caller(const struct symbol_stack *stack)
{
    size_t first = SIZE_MAX;
    for (size_t index = 0; index < stack->frames.count; index++) {
        const struct symbol_frame *frame = stack->frames.items[index];
        if (frame->hosted && !frame->wrapper)
            return index;
        if (frame->hosted)
            first = LESSER(first, index);
    }
    return first;
}

void symbols_stack(struct symbols *symbols, uint64_t stack, struct symbol_stack *out)
{
    name_frames(symbols, stack, out, SIZE_MAX);
    size_t caller = find_hosted_caller(out);
    if (caller == SIZE_MAX)
        caller = find_caller(out, out->frames.count);
    out->caller = caller == SIZE_MAX ? 0 : caller;
}

void symbols_fold(struct symbol_stack *stack)
{
    if (!stack->frames.count || !stack->frames.items[stack->caller]->hosted)
        return;
    size_t kept = 0, caller = stack->caller;
    for (size_t index = 0; index < stack->frames.count; index++) {
        if (index == caller)
            stack->caller = kept;
        if (!stack->frames.items[index]->folded)
            stack->frames.items[kept++] = stack->frames.items[index];
    }
    stack->frames.count = kept;
}

static bool has_only_native_frames(struct symbols *symbols)
{
    const struct catalog *catalog = symbols->sources.catalog;
    for (uint32_t count = catalog_counts(catalog).frames; symbols->native_frames < count;
         symbols->native_frames++)
        if (catalog_frame(catalog, symbols->native_frames + 1).kind > FRAME_NATIVE)
            return false;
    return true;
}

// Names none of the native frames on its way, of which an interpreter has very many.
static const struct symbol_frame *first_hosted_caller(struct symbols *symbols, uint64_t stack)
{
    const struct catalog *catalog = symbols->sources.catalog;
    for (struct catalog_stack node = catalog_stack(catalog, stack); node.frame;
         node = catalog_stack(catalog, node.outer)) {
        if (catalog_frame(catalog, node.frame).kind <= FRAME_NATIVE)
            continue;
        struct named_frame named = find_frame(symbols, node.frame);
        for (size_t index = named.own_frames; index < named.count; index++)
            if (named.frames[index].hosted && !named.frames[index].wrapper)
                return &named.frames[index];
    }
    return NULL;
}

// Reports ask this of every stack. In native code, the answer is nearly always among the first few
// frames.
const struct symbol_frame *symbols_caller(struct symbols *symbols, uint64_t stack)
{
    struct symbol_stack *frames = &symbols->scratch;
    if (!has_only_native_frames(symbols)) {
        const struct symbol_frame *hosted = first_hosted_caller(symbols, stack);
        if (hosted)
            return hosted;
        symbols_stack(symbols, stack, frames);
        return frames->frames.count ? frames->frames.items[frames->caller] : NULL;
    }
    for (size_t searched = 2;; searched *= 2) {
        name_frames(symbols, stack, frames, searched + MAX_WRAPPER_HELPERS);
        size_t count = frames->frames.count, caller = find_caller(frames, LESSER(searched, count));
        if (caller != SIZE_MAX)
            return frames->frames.items[caller];
        if (count <= searched)
            return count ? frames->frames.items[0] : NULL;
    }
}

const char *symbols_variable(struct symbols *symbols, uint64_t module, uint64_t offset,
                             uint64_t *within)
{
    return sources_variable(&symbols->sources, module, offset, within);
}

const char *symbols_warning(const struct symbols *symbols, size_t index)
{
    return index < symbols->sources.warnings.count ? symbols->sources.warnings.items[index] : NULL;
}
