#include "tools/collect/sampling/space.h"

#include <string.h>
#include <sys/uio.h>

#include "runtime/shared/base/memory.h"

enum { MOST_FILE_MAPS = 16, REST_FACTOR = 1000, MISSED_REST_FACTOR = 50 };

struct reading {
    struct space *space;
    pid_t entry;
    ARRAY(struct code) codes;
    // The file whose mappings are being listed:
    char *path;
    struct procfs_map maps[MOST_FILE_MAPS];
    size_t map_count, first_code;
};

static void end_file(struct reading *reading)
{
    for (size_t i = reading->first_code; reading->map_count && i < reading->codes.count; i++) {
        struct code *code = &reading->codes.items[i];
        code->base = reading->maps[0].start;
        code->limit = reading->maps[reading->map_count - 1].end;
        code->binary = binaries_get(reading->space->binaries, reading->entry, reading->path,
                                    reading->maps, reading->map_count);
        reading->space->has_library |= code->binary && code->binary->is_holdup;
    }
    free(reading->path);
    reading->path = NULL;
    reading->map_count = 0;
}

static bool take_map(void *context, const struct procfs_map *map, const char *path)
{
    struct reading *reading = context;
    bool is_file = (map->file && !map->is_shared) || strcmp(path, "[vdso]") == 0;
    // Some linkers begin several segments in a file's first page.
    bool goes_on = is_file && reading->map_count && reading->maps->file == map->file &&
                   (map->offset || reading->maps[reading->map_count - 1].offset == 0);
    if (!goes_on && (is_file || map->is_executable)) {
        end_file(reading);
        reading->first_code = reading->codes.count;
    }
    if (!goes_on && is_file && !map->offset)
        reading->path = memory_copy_text(path, strlen(path));
    if (is_file && reading->path && reading->map_count < MOST_FILE_MAPS)
        reading->maps[reading->map_count++] = *map;
    if (map->is_executable)
        *ARRAY_ADD(&reading->codes) = (struct code){.start = map->start, .end = map->end};
    return true;
}

// Once the first thread has left, only the others show the mappings.
static void read_through(void *context, pid_t entry)
{
    struct reading *reading = context;
    if (reading->codes.count)
        return;
    reading->entry = entry;
    procfs_visit_maps(entry, take_map, reading);
    end_file(reading);
}

static uint32_t module_of(const struct space *space, const struct code *code)
{
    const struct collect_setting *setting = space->watched->setting;
    struct binary *binary = code->binary;
    if (!binary->module) {
        binary->module = drain_module(setting->drain, text_of(binary->path), binary->build_id);
        embedder_add_mapping(setting->embedder, binary->module, space->watched->entry, code->base);
    }
    return binary->module;
}

// Tells what the library would, so that variables have names.
static void announce(const struct space *space, const struct code *code)
{
    const struct code *known = space_find(space, code->start);
    if (!code->binary || (known && known->binary == code->binary && known->base == code->base))
        return;
    drain_schedule(
        space->watched->setting->drain, clock_now(),
        &(struct event){
            .type = EVENT_MODULE_MAP,
            .process = space->watched->model->id,
            .module_map = {module_of(space, code), code_bias(code), code->base,
                           GREATER(code->limit, code_bias(code) + code->binary->end_address)}});
}

bool space_refresh(struct space *space, bool missed)
{
    uint64_t now = clock_now();
    uint64_t rest =
        missed ? space->cost * MISSED_REST_FACTOR : GREATER(space->cost * REST_FACTOR, SECOND / 2);
    if (now < space->read_at + rest)
        return false;
    uint64_t before = processor_time();
    struct reading reading = {.space = space};
    read_through(&reading, space->watched->entry);
    if (!reading.codes.count && space->watched->entry)
        procfs_list(space->watched->entry, read_through, &reading);
    // The first reading also opens the files.
    space->cost = space->read_at ? processor_time() - before : 0;
    space->read_at = now;
    if (!reading.codes.count)
        return false;
    // After a late start, the library tells nothing until some thread calls a hook.
    bool is_late_start = !space->codes.count && space->watched->model->origin == ORIGIN_LATE;
    ARRAY_FOR_EACH (code, &reading.codes)
        if (!space->has_library || is_late_start)
            announce(space, code);
    space_free(space);
    space->codes.items = reading.codes.items;
    space->codes.count = space->codes.capacity = reading.codes.count;
    return true;
}

static int compare_with_code(const void *key, const void *item)
{
    const uint64_t *address = key;
    const struct code *code = item;
    return *address < code->start ? -1 : *address >= code->end;
}

const struct code *space_find(const struct space *space, uint64_t address)
{
    return space->codes.count ? bsearch(&address, space->codes.items, space->codes.count,
                                        sizeof(struct code), compare_with_code)
                              : NULL;
}

uint32_t space_frame(const struct space *space, uint64_t address)
{
    struct drain *drain = space->watched->setting->drain;
    const struct code *code = space_find(space, address - 1);
    if (!code || !code->binary)
        return drain_generated_frame(drain, space->watched->model->id,
                                     (uint32_t)space->watched->own_pid, address);
    return code->binary->is_holdup
               ? 0
               : drain_frame(drain, module_of(space, code), address - code_bias(code), 0);
}

size_t space_read(const struct space *space, uint64_t address, void *bytes, size_t size)
{
    ssize_t got = process_vm_readv(space->reader, &(struct iovec){bytes, size}, 1,
                                   &(struct iovec){(void *)address, size}, 1, 0);
    return (size_t)GREATER(got, 0);
}

void space_free(struct space *space)
{
    ARRAY_FOR_EACH (code, &space->codes)
        binaries_put(space->binaries, code->binary);
    ARRAY_FREE(&space->codes);
}
