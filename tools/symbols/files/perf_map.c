#include "tools/symbols/files/perf_map.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "runtime/shared/base/memory.h"
#include "runtime/shared/wire/format.h"
#include "tools/symbols/files/elf_file.h"
#include "tools/symbols/ranges.h"

// File times come from a clock that lags by up to one tick.
enum { CLOCK_TICK_NS = 10 * 1000 * 1000 };
enum { MOST_COPIES = 1024, MOST_COPIED_BYTES = 128 << 20 };

struct text perf_map_parse(const char *line, uint64_t *start, uint64_t *size)
{
    char *size_text, *name;
    *start = strtoull(line, &size_text, 16);
    *size = strtoull(size_text, &name, 16);
    if (size_text == line || name == size_text || !strchr(" \t", *name))
        return text_of(NULL);
    name += strspn(name, " \t");
    return (struct text){name, LESSER(strcspn(name, "\r\n"), MAX_TEXT_BYTES)};
}

static struct perf_map_copy *copy_of(const perf_map_copies *copies, uint32_t pid)
{
    for (size_t index = 0; copies && index < copies->count; index++)
        if (copies->items[index].pid == pid)
            return &copies->items[index];
    return NULL;
}

static void drop_oldest(perf_map_copies *copies)
{
    size_t bytes = 0;
    ARRAY_FOR_EACH (copy, copies)
        bytes += copy->text.size;
    while (bytes > MOST_COPIED_BYTES || copies->count > MOST_COPIES) {
        bytes -= copies->items->text.size;
        buffer_free(&copies->items->text);
        memmove(copies->items, copies->items + 1, --copies->count * sizeof *copies->items);
    }
}

void perf_map_copies_put(perf_map_copies *copies, uint32_t pid, uint64_t start_ticks,
                         int descriptor)
{
    struct perf_map_copy *copy = copy_of(copies, pid);
    if (!copy)
        *(copy = ARRAY_ADD(copies)) =
            (struct perf_map_copy){.pid = pid, .start_ticks = start_ticks};
    if (copy->start_ticks != start_ticks)
        copy->start_ticks = 0;
    buffer_free(&copy->text);
    char bytes[BUFSIZ];
    for (ssize_t size; copy->start_ticks && copy->text.size <= MOST_COPIED_BYTES &&
                       (size = read(descriptor, bytes, sizeof bytes)) > 0;)
        buffer_append(&copy->text, bytes, (size_t)size);
    drop_oldest(copies);
}

void perf_map_copies_free(perf_map_copies *copies)
{
    ARRAY_FOR_EACH (copy, copies)
        buffer_free(&copy->text);
    ARRAY_FREE(copies);
}

// Closes the file.
static void read_lines(struct ranges *code, struct name_pool *pool, FILE *file)
{
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, file) > 0) {
        uint64_t start, size;
        const char *name = name_pool_add(pool, perf_map_parse(line, &start, &size));
        if (name)
            ranges_add(code, start, size, name);
    }
    free(line);
    fclose(file);
}

// Only if it was last written between these times: pids are used again, and nobody removes maps.
static void read_map(struct ranges *code, struct name_pool *pool, const char *directory,
                     uint32_t pid, uint64_t from_ns, uint64_t to_ns)
{
    char path[PATH_MAX];
    struct stat status;
    snprintf(path, sizeof path, "%s/perf-%u.map", directory, pid);
    int descriptor = open_regular_file(path, &status);
    if (descriptor < 0)
        return;
    uint64_t written = timespec_nanoseconds(status.st_mtim);
    bool is_current = written + CLOCK_TICK_NS >= from_ns && written <= to_ns;
    FILE *file = is_current ? fdopen(descriptor, "r") : NULL;
    if (file)
        read_lines(code, pool, file);
    else
        close(descriptor);
}

// A map that the user has brought along is trusted whatever its age.
static struct ranges *code_of(struct perf_maps *maps, struct search *search, uint32_t pid)
{
    struct ranges *code = map_get_pointer(&maps->by_pid, pid);
    if (code)
        return code;
    map_put_pointer(&maps->by_pid, pid, code = memory_zeroed(1, sizeof *code));
    const struct symbols_options *options = &search->options;
    struct name_pool *pool = &search->pool;
    for (size_t index = 0; index < options->debug_directory_count; index++)
        read_map(code, pool, options->debug_directories[index], pid, 0, UINT64_MAX);
    const struct perf_map_copy *copy = copy_of(maps->copies, pid);
    FILE *copied =
        copy && copy->text.size ? fmemopen(copy->text.bytes, copy->text.size, "r") : NULL;
    if (copied)
        read_lines(code, pool, copied);
    else if (options->sysroot)
        read_map(code, pool, name_pool_format(pool, "%s/tmp", options->sysroot), pid, 0,
                 UINT64_MAX);
    else if (!copy)
        read_map(code, pool, "/tmp", pid, search->start_realtime_ns, maps->latest_ns);
    return code;
}

const char *perf_maps_find_call(struct perf_maps *maps, struct search *search,
                                struct catalog_frame frame)
{
    struct ranges *code = code_of(maps, search, frame.pid);
    uint64_t call = frame.offset - 1;
    const struct range *first = ranges_find(code, call);
    for (const struct range *other = first; other; other = ranges_find_next(code, other, call))
        if (other->value != first->value)
            return NULL;
    return first ? first->value : NULL;
}

void perf_maps_free(struct perf_maps *maps)
{
    MAP_FOR_EACH (entry, &maps->by_pid) {
        ranges_free((struct ranges *)(uintptr_t)entry->value);
        free((void *)(uintptr_t)entry->value);
    }
    map_free(&maps->by_pid);
}
