#include "tools/collect/memory/areas.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/shared/base/memory.h"
#include "tools/collect/process/executable.h"
#include "tools/model/memory/mappings.h"
#include "tools/symbols/names/wrappers.h"
#include "tools/text/message.h"

enum { GLIBC_ARENA_BYTES = 64 << 20, LARGEST_GUARD_BYTES = 1 << 20, MAX_KNOWN_FILES = 4096 };

struct region_of_maps {
    struct procfs_map map;
    enum area_kind kind;
    bool is_accessible;
    uint64_t zeroed_bytes; // Of a module's variables, which go on in the next mapping.
};

struct listing {
    const struct watched *watched;
    ARRAY(struct region_of_maps) regions;
};

// The kernel joins a module's zeroed variables with any anonymous mapping that follows them, so
// only the file tells where they end.
static uint64_t zeroed_bytes(pid_t entry, uint64_t file, const char *path)
{
    static struct map known; // To one more than the bytes.
    if (known.count > MAX_KNOWN_FILES)
        map_free(&known);
    if (!map_get(&known, file)) {
        char *inside = string_format("/proc/%d/root%s", (int)entry, path);
        int descriptor = executable_open(inside);
        map_put(&known, file, 1 + (descriptor < 0 ? 0 : executable_zeroed_bytes(descriptor)));
        if (descriptor >= 0)
            close(descriptor);
        free(inside);
    }
    return map_get(&known, file) - 1;
}

static enum area_kind kind_by_name(const struct watched *watched, const struct procfs_map *map,
                                   const char *path)
{
    if (map->file)
        return module_is_holdup(path) || strstr(path, watched->setting->session->name)
                   ? AREA_RECORDER
                   : AREA_FILE;
    if (!strcmp(path, "[heap]"))
        return AREA_HEAP;
    if (!strcmp(path, "[stack]"))
        return AREA_STACK;
    return map->is_readable ? AREA_UNCLAIMED : AREA_RECORDER; // See pages_map.
}

static bool add_region(void *context, const struct procfs_map *map, const char *path)
{
    struct listing *listing = context;
    bool may_be_module = map->file && map->is_writable && !map->is_shared && map->offset;
    *ARRAY_ADD(&listing->regions) = (struct region_of_maps){
        .map = *map,
        .kind = kind_by_name(listing->watched, map, path),
        .is_accessible = (map->is_readable || map->is_writable) && strncmp(path, "[v", 2) != 0,
        .zeroed_bytes = may_be_module ? zeroed_bytes(listing->watched->entry, map->file, path) : 0,
    };
    return true;
}

// glibc reserves an aligned range for an arena, and opens it from the start.
static bool is_arena(const struct region_of_maps *region, const struct region_of_maps *above)
{
    uint64_t end = above && !above->is_accessible ? above->map.end : region->map.end;
    return (region->map.start | end) % GLIBC_ARENA_BYTES == 0;
}

static bool is_guard(const struct region_of_maps *below)
{
    return below && !below->is_accessible && !below->map.file &&
           below->map.end - below->map.start <= LARGEST_GUARD_BYTES;
}

static void add_area(struct areas *areas, const struct procfs_map *map, struct area area)
{
    area.file = map->file;
    area.offset = map->offset + (area.start - map->start);
    area.is_shared = map->is_shared;
    area.is_writable = map->is_writable;
    if (area.start < area.end)
        *ARRAY_ADD(&areas->list) = area;
}

// What a hook saw mapped comes before what a region looks like.
static void add_areas(struct areas *areas, const struct model_process *process,
                      const struct procfs_map *map, uint64_t start, enum area_kind kind)
{
    struct mapping own;
    while (start < map->end && mappings_next(process, start, &own) && own.start < map->end) {
        uint64_t end = own.flags & MAPPING_SEGMENT ? map->end : LESSER(own.end, map->end);
        add_area(areas, map, (struct area){start, own.start, .kind = kind});
        add_area(areas, map,
                 (struct area){GREATER(start, own.start), end,
                               .kind = own.flags & MAPPING_HEAP ? AREA_HEAP : AREA_MAPPING,
                               .stack = own.stack,
                               .flags = own.flags & ~(unsigned)MAPPING_INACCESSIBLE});
        start = end;
    }
    add_area(areas, map, (struct area){start, map->end, .kind = kind});
}

struct areas areas_list(const struct watched *watched)
{
    struct listing listing = {.watched = watched};
    struct areas areas = {0};
    // A process that is watched from outside has not said which allocator it has.
    bool may_have_arenas = watched->model->allocator <= ALLOCATOR_GLIBC;
    procfs_visit_maps(watched->entry, add_region, &listing);
    const struct region_of_maps *module = NULL;
    for (size_t i = 0; i < listing.regions.count; i++) {
        const struct region_of_maps *region = &listing.regions.items[i];
        const struct procfs_map *map = &region->map;
        const struct region_of_maps *below =
            i && region[-1].map.end == map->start ? region - 1 : NULL;
        const struct region_of_maps *above =
            i + 1 < listing.regions.count && region[1].map.start == map->end ? region + 1 : NULL;
        uint64_t start = map->start;
        enum area_kind kind = region->kind;
        if (map->file || !below)
            module = region;
        if (!region->is_accessible)
            continue;
        // madvise or mprotect may have cut the variables into several mappings.
        if (!map->file && start < module->map.end + module->zeroed_bytes && module->zeroed_bytes) {
            start = LESSER(module->map.end + module->zeroed_bytes, map->end);
            add_area(&areas, map, (struct area){map->start, start, .kind = module->kind});
        } else if (kind == AREA_UNCLAIMED && may_have_arenas && is_arena(region, above)) {
            kind = AREA_HEAP;
            areas.arenas++;
        } else if (kind == AREA_UNCLAIMED && is_guard(below)) {
            kind = AREA_STACK;
            areas.stacks++;
        }
        if (kind == AREA_RECORDER)
            add_area(&areas, map, (struct area){start, map->end, .kind = kind});
        else
            add_areas(&areas, watched->model, map, start, kind);
    }
    ARRAY_FREE(&listing.regions);
    return areas;
}

size_t areas_read_pagemap(int pagemap, uint64_t start, uint64_t end,
                          uint64_t entries[PAGEMAP_BATCH])
{
    uint64_t page = (uint64_t)getpagesize();
    size_t wanted = LESSER((end - start) / page, PAGEMAP_BATCH) * sizeof *entries;
    ssize_t got = pread(pagemap, entries, wanted, (off_t)(start / page * sizeof *entries));
    return got > 0 ? (size_t)got / sizeof *entries : 0;
}
