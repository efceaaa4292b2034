#include "tools/report/serve/readings.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>

struct reading *readings_at(struct readings *readings, uint64_t key)
{
    struct reading *reading = KEYED_GET(&readings->list, key);
    reading->key = key;
    return reading;
}

struct reading readings_get(const struct readings *readings, uint64_t key)
{
    const struct reading *reading = KEYED_FIND(&readings->list, key);
    return reading ? *reading : (struct reading){.key = key};
}

bool readings_save(const struct readings *readings, int file)
{
    struct iovec parts[] = {{(void *)&readings->time, sizeof readings->time},
                            {readings->list.items, readings->list.count * sizeof(struct reading)}};
    return writev(file, parts, 2) == (ssize_t)(parts[0].iov_len + parts[1].iov_len);
}

bool readings_load(struct readings *readings, int file)
{
    struct stat status;
    if (fstat(file, &status) != 0)
        return false;
    size_t size = (size_t)status.st_size;
    struct {
        uint64_t time;
        struct reading list[];
    } *saved = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    if (saved == MAP_FAILED)
        return false;
    readings->time = saved->time;
    for (size_t index = 0; index < (size - sizeof *saved) / sizeof *saved->list; index++)
        *readings_at(readings, saved->list[index].key) = saved->list[index];
    munmap(saved, size);
    return true;
}
