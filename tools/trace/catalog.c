#include "tools/trace/catalog.h"

#include <stdlib.h>

#include "runtime/shared/base/array.h"
#include "runtime/shared/base/memory.h"

// Each array holds id n at index n - 1.
struct catalog {
    ARRAY(char *) names;
    ARRAY(struct catalog_module) modules;
    ARRAY(struct catalog_frame) frames;
    ARRAY(struct catalog_stack) stacks;
    ARRAY(struct catalog_location) locations;
    uint64_t missing_ids;
};

#define HAS_ID(array, id) ((id)-1 < (array).count)

struct catalog *catalog_create(void)
{
    return memory_zeroed(1, sizeof(struct catalog));
}

void catalog_destroy(struct catalog *catalog)
{
    if (!catalog)
        return;
    ARRAY_FOR_EACH (name, &catalog->names)
        free(*name);
    ARRAY_FOR_EACH (module, &catalog->modules) {
        free((char *)module->path);
        free((char *)module->build_id.bytes);
    }
    ARRAY_FREE(&catalog->names);
    ARRAY_FREE(&catalog->modules);
    ARRAY_FREE(&catalog->frames);
    ARRAY_FREE(&catalog->stacks);
    ARRAY_FREE(&catalog->locations);
    free(catalog);
}

// Whether `id` may follow the `count` ids that exist.
static bool admit(struct catalog *catalog, uint64_t id, size_t count)
{
    uint64_t missing = id > count ? id - count - 1 : 0;
    if (id >= UINT32_MAX || missing > CATALOG_MAX_MISSING_IDS - catalog->missing_ids)
        return false;
    catalog->missing_ids += missing;
    return true;
}

// A reference to a definition that was lost makes an empty one, which keeps it in range.
#define RESERVE_ID(catalog, array, id) \
    (admit(catalog, id, (array).count) && ((id) == 0 || ARRAY_EXTEND(&(array), id)))

static bool add_name(struct catalog *catalog, uint64_t id, struct cursor *body)
{
    struct text text = cursor_text(body);
    if (body->failed || text.length > MAX_TEXT_BYTES || !RESERVE_ID(catalog, catalog->names, id))
        return false;
    if (!catalog->names.items[id - 1])
        catalog->names.items[id - 1] = memory_copy_text(text.bytes, text.length);
    return true;
}

static bool add_module(struct catalog *catalog, uint64_t id, struct cursor *body)
{
    struct text path = cursor_text(body), build_id = cursor_text(body);
    if (body->failed || path.length > MAX_TEXT_BYTES || build_id.length > MAX_TEXT_BYTES ||
        !RESERVE_ID(catalog, catalog->modules, id))
        return false;
    if (!catalog->modules.items[id - 1].path)
        catalog->modules.items[id - 1] = (struct catalog_module){
            memory_copy_text(path.bytes, path.length),
            {memory_copy_text(build_id.bytes, build_id.length), build_id.length},
        };
    return true;
}

static bool add_frame(struct catalog *catalog, uint64_t id, struct cursor *body)
{
    uint64_t module = cursor_number(body), offset = cursor_number(body);
    uint64_t pid = body->next < body->end ? cursor_number(body) : 0;
    uint64_t location = body->next < body->end ? cursor_number(body) : 0;
    enum frame_kind kind = module                         ? FRAME_NATIVE
                           : offset > FRAME_OFFSET_MERGED ? FRAME_GENERATED
                           : location                     ? FRAME_INTERPRETED
                                                          : FRAME_MARKER;
    if (body->failed || !RESERVE_ID(catalog, catalog->modules, module) ||
        !RESERVE_ID(catalog, catalog->frames, id))
        return false;
    struct catalog_frame *frame = &catalog->frames.items[id - 1];
    if (frame->kind == FRAME_MARKER && !frame->offset)
        *frame = (struct catalog_frame){kind, (uint32_t)module, (uint32_t)pid, (uint32_t)location,
                                        offset};
    return true;
}

static bool add_stack(struct catalog *catalog, uint64_t id, struct cursor *body)
{
    uint64_t distance = cursor_number(body), frame = cursor_number(body);
    if (body->failed || distance == 0 || distance > id)
        return false;
    uint32_t depth = catalog_stack(catalog, id - distance).depth + 1;
    if (depth > MAX_STACK_DEPTH + 1 || !RESERVE_ID(catalog, catalog->frames, frame))
        return false;
    // Filling a hole later would change the depth of the stacks that were built on it.
    if (HAS_ID(catalog->stacks, id))
        return true;
    if (!RESERVE_ID(catalog, catalog->stacks, id))
        return false;
    uint32_t outer = depth > 1 ? (uint32_t)(id - distance) : 0;
    catalog->stacks.items[id - 1] = (struct catalog_stack){outer, (uint32_t)frame, depth};
    return true;
}

static bool add_location(struct catalog *catalog, uint64_t id, struct cursor *body)
{
    uint64_t name = cursor_number(body), function = cursor_number(body);
    uint64_t file = cursor_number(body), line = cursor_number(body), color = cursor_number(body);
    uint64_t last_name = GREATER(name, GREATER(function, file));
    if (body->failed || !RESERVE_ID(catalog, catalog->names, last_name))
        return false;
    if (HAS_ID(catalog->locations, id))
        return true;
    if (!RESERVE_ID(catalog, catalog->locations, id))
        return false;
    catalog->locations.items[id - 1] = (struct catalog_location){
        (uint32_t)name, (uint32_t)function, (uint32_t)file, (uint32_t)line, (uint32_t)color};
    return true;
}

bool catalog_add(struct catalog *catalog, const struct block *block)
{
    static bool (*const adders[])(struct catalog *, uint64_t, struct cursor *) = {
        [DEFINE_NAME] = add_name,   [DEFINE_MODULE] = add_module,     [DEFINE_FRAME] = add_frame,
        [DEFINE_STACK] = add_stack, [DEFINE_LOCATION] = add_location,
    };
    struct cursor records = cursor_over(block->bytes, block->size), body;
    uint64_t tag;
    while (cursor_record(&records, &tag, &body)) {
        if (tag >= COUNT_OF(adders) || !adders[tag])
            continue;
        uint64_t id = cursor_number(&body);
        if (id == 0 || !adders[tag](catalog, id, &body))
            return false;
    }
    return !records.failed;
}

struct catalog_counts catalog_counts(const struct catalog *catalog)
{
    return (struct catalog_counts){
        .names = (uint32_t)catalog->names.count,
        .modules = (uint32_t)catalog->modules.count,
        .frames = (uint32_t)catalog->frames.count,
        .stacks = (uint32_t)catalog->stacks.count,
        .locations = (uint32_t)catalog->locations.count,
    };
}

uint64_t catalog_limit(const struct catalog *catalog, enum field_kind kind)
{
    switch (kind) {
    case FIELD_STACK:
        return catalog->stacks.count;
    case FIELD_NAME:
        return catalog->names.count;
    case FIELD_LOCATION:
        return catalog->locations.count;
    case FIELD_MODULE:
        return catalog->modules.count;
    default:
        return UINT64_MAX;
    }
}

const char *catalog_name(const struct catalog *catalog, uint64_t id)
{
    return HAS_ID(catalog->names, id) && catalog->names.items[id - 1] ? catalog->names.items[id - 1]
                                                                      : "";
}

struct catalog_module catalog_module(const struct catalog *catalog, uint64_t id)
{
    if (HAS_ID(catalog->modules, id) && catalog->modules.items[id - 1].path)
        return catalog->modules.items[id - 1];
    return (struct catalog_module){"", {"", 0}};
}

struct catalog_frame catalog_frame(const struct catalog *catalog, uint64_t id)
{
    return HAS_ID(catalog->frames, id) ? catalog->frames.items[id - 1] : (struct catalog_frame){0};
}

struct catalog_stack catalog_stack(const struct catalog *catalog, uint64_t id)
{
    return HAS_ID(catalog->stacks, id) ? catalog->stacks.items[id - 1] : (struct catalog_stack){0};
}

struct catalog_location catalog_location(const struct catalog *catalog, uint64_t id)
{
    return HAS_ID(catalog->locations, id) ? catalog->locations.items[id - 1]
                                          : (struct catalog_location){0};
}
