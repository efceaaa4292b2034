#include "tools/collect/process/shared_files.h"

#include "tools/collect/clock.h"

// A program that maps files all the time gets this share of the collector's, after a first credit.
enum { REST_FACTOR = 50 };
#define CREDIT SECOND

static bool keep_shared(void *context, const struct procfs_map *map, const char *path)
{
    struct shared_files *files = context;
    (void)path;
    if (map->is_shared)
        *ARRAY_ADD(&files->maps) = *map;
    return true;
}

void shared_files_identify(struct shared_files *files, pid_t entry, struct drain *drain,
                           const struct event *map)
{
    uint64_t now = clock_now(), address = map->map.address;
    if (files->read_at < drain_info(drain)->start_monotonic_ns + map->time) {
        if (now + CREDIT < files->rests_until)
            return;
        files->maps.count = 0;
        files->read_at = now;
        procfs_visit_maps(entry, keep_shared, files);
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
