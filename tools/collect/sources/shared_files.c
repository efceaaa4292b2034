// Which file a shared mapping is of. A hook may not ask, so the collector reads it from /proc.
#include <string.h>

#include "tools/collect/sources/source.h"

// A program that maps files all the time gets this share of the collector's, after a first credit.
enum { REST_FACTOR = 50 };
#define CREDIT SECOND

struct shared_files {
    ARRAY(struct procfs_map) maps; // As of `read_at`.
    uint64_t read_at, rests_until;
};

static bool keep_shared(void *context, const struct procfs_map *map, const char *path)
{
    struct shared_files *files = context;
    (void)path;
    if (map->is_shared)
        *ARRAY_ADD(&files->maps) = *map;
    return true;
}

static void identify(void *state, const struct watched *watched, const struct event *map)
{
    if (map->type != EVENT_MAP || map->detail != MAPPING_SHARED)
        return;
    struct shared_files *files = state;
    struct drain *drain = watched->setting->drain;
    uint64_t now = clock_now(), address = map->map.address;
    if (files->read_at < drain_info(drain)->start_monotonic_ns + map->time) {
        if (now + CREDIT < files->rests_until)
            return;
        files->maps.count = 0;
        files->read_at = now;
        procfs_visit_maps(watched->entry, keep_shared, files);
        files->rests_until = GREATER(files->rests_until, now) + (clock_now() - now) * REST_FACTOR;
    }
    ARRAY_FOR_EACH (each, &files->maps)
        if (each->start <= address && address < each->end)
            drain_note(drain, &(struct event){.type = EVENT_MAP_FILE,
                                              .process = map->process,
                                              .map_file = {each->file,
                                                           each->offset + address - each->start,
                                                           address}});
}

static bool note_older(void *context, const struct procfs_map *map, const char *path)
{
    const struct watched *watched = context;
    struct drain *drain = watched->setting->drain;
    uint32_t process = watched->model->id;
    if (!map->is_shared || !map->file || strstr(path, watched->setting->session->name))
        return true;
    drain_note(drain, &(struct event){.type = EVENT_MAP_FILE,
                                      .process = process,
                                      .map_file = {map->file, map->offset, map->start}});
    drain_note(drain, &(struct event){.type = EVENT_MAP,
                                      .detail = MAPPING_SHARED | MAPPING_OLDER,
                                      .process = process,
                                      .map = {0, map->end - map->start, map->start}});
    return true;
}

// No hook has seen the mappings that such a process has already.
static void start(void *state, const struct watched *watched)
{
    (void)state;
    if (watched->model->origin == ORIGIN_LATE)
        procfs_visit_maps(watched->entry, note_older, (void *)watched);
}

static void stop(void *state, const struct watched *watched)
{
    (void)watched;
    ARRAY_FREE(&((struct shared_files *)state)->maps);
}

const struct source shared_files_source = {
    .state_size = sizeof(struct shared_files), .start = start, .observe = identify, .stop = stop};
