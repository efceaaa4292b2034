#include "tools/symbols/files/perf_map.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "runtime/shared/wire/format.h"
#include "tools/symbols/files/elf_file.h"

// File times come from a clock that lags by up to one tick.
enum { CLOCK_TICK_NS = 10 * 1000 * 1000 };

static void add_line(struct ranges *code, struct name_pool *pool, const char *line)
{
    char *size_text, *name;
    uint64_t start = strtoull(line, &size_text, 16);
    uint64_t size = strtoull(size_text, &name, 16);
    if (size_text == line || name == size_text || !strchr(" \t", *name))
        return;
    name += strspn(name, " \t");
    size_t length = strcspn(name, "\r\n");
    if (length)
        ranges_add(code, start, size,
                   name_pool_add(pool, (struct text){name, LESSER(length, MAX_TEXT_BYTES)}));
}

void perf_map_read(struct ranges *code, struct name_pool *pool, const char *directory, uint32_t pid,
                   uint64_t from_ns, uint64_t to_ns)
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
    if (!file) {
        close(descriptor);
        return;
    }
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, file) > 0)
        add_line(code, pool, line);
    free(line);
    fclose(file);
}

bool perf_map_may_exist(uint32_t pid)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, PERF_MAP_DIRECTORY "/perf-%u.map", pid);
    return kill((pid_t)pid, 0) == 0 || errno == EPERM || access(path, F_OK) == 0;
}

const char *perf_map_find_call(struct ranges *code, uint64_t return_address)
{
    uint64_t call = return_address - 1;
    const struct range *first = ranges_find(code, call);
    for (const struct range *other = first; other; other = ranges_find_next(code, other, call))
        if (other->value != first->value)
            return NULL;
    return first ? first->value : NULL;
}
