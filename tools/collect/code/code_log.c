#include "tools/collect/code/code_log.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/shared/base/array.h"
#include "runtime/shared/base/map.h"
#include "runtime/shared/base/memory.h"
#include "tools/symbols/files/perf_map.h"

enum {
    BUCKET_BYTES = 1024,
    MOST_LINKS = 1 << 21, // Past this, the log names nothing more.
    READ_BYTES = 256 << 10,
    MOST_READS = 16, // In one sweep.
};

// One line, in one of the buckets that it reaches into.
struct link {
    uint64_t start, size;
    const char *name;
    uint32_t older; // A number, from 1.
    bool was_asked;
};

struct code_log {
    int descriptor;
    off_t position;
    struct name_pool pool;
    ARRAY(struct link) links;
    struct map newest; // By bucket.
    // Links up to the first count are settled. A line may come just after the end of a sweep and
    // before its read, so it takes two.
    size_t settled, read_before;
    bool is_behind, is_spoilt;
    bool has_doubted, has_replaced; // Since the last read.
};

static void add_line(struct code_log *log, const char *line)
{
    struct link link = {0};
    link.name = name_pool_add(&log->pool, perf_map_parse(line, &link.start, &link.size));
    if (!link.name || link.start + link.size <= link.start)
        return;
    log->is_spoilt |= log->links.count + link.size / BUCKET_BYTES >= MOST_LINKS;
    for (uint64_t bucket = link.start / BUCKET_BYTES;
         !log->is_spoilt && bucket <= (link.start + link.size - 1) / BUCKET_BYTES; bucket++) {
        link.older = (uint32_t)map_get(&log->newest, bucket);
        for (uint32_t number = link.older; number; number = log->links.items[number - 1].older) {
            struct link *old = &log->links.items[number - 1];
            if (old->start < link.start + link.size && link.start < old->start + old->size) {
                log->has_replaced |= old->was_asked;
                old->was_asked = false;
            }
        }
        *ARRAY_ADD(&log->links) = link;
        map_put(&log->newest, bucket, log->links.count);
    }
}

// False once there is no whole line left.
static bool read_lines(struct code_log *log, char *bytes)
{
    ssize_t size = pread(log->descriptor, bytes, READ_BYTES, log->position);
    char *line = bytes;
    for (char *end; size > 0 && (end = memchr(line, '\n', (size_t)(bytes + size - line)));
         line = end + 1) {
        *end = 0;
        add_line(log, line);
    }
    log->position += line - bytes;
    log->is_spoilt |= size == READ_BYTES && line == bytes;
    return size == READ_BYTES;
}

bool code_log_read(struct code_log *log)
{
    if (log->is_spoilt)
        return false;
    log->settled = log->read_before;
    log->read_before = log->links.count;
    struct stat status;
    log->is_spoilt = fstat(log->descriptor, &status) != 0 || status.st_size < log->position;
    log->is_behind = !log->is_spoilt && status.st_size > log->position;
    char *bytes = log->is_behind ? memory_zeroed(READ_BYTES, 1) : NULL;
    for (int reads = 0; log->is_behind && !log->is_spoilt && reads < MOST_READS; reads++)
        log->is_behind = read_lines(log, bytes);
    free(bytes);
    bool has_changed = log->has_doubted || log->has_replaced || log->is_behind || log->is_spoilt;
    log->has_doubted = log->has_replaced = false;
    return has_changed;
}

const char *code_log_name(struct code_log *log, uint64_t address)
{
    log->has_doubted |= log->is_behind;
    if (log->is_behind || log->is_spoilt)
        return NULL;
    const char *name = NULL;
    for (uint64_t number = map_get(&log->newest, address / BUCKET_BYTES); number;
         number = log->links.items[number - 1].older) {
        struct link *link = &log->links.items[number - 1];
        if (address - link->start >= link->size)
            continue;
        if (name && name != link->name) {
            log->has_doubted = true;
            return NULL;
        }
        name = link->name;
        link->was_asked = true;
        if (number <= log->settled)
            break;
    }
    return name;
}

struct code_log *code_log_open(int descriptor)
{
    struct code_log *log = memory_zeroed(1, sizeof *log);
    log->descriptor = descriptor;
    code_log_read(log);
    return log;
}

void code_log_close(struct code_log *log)
{
    if (!log)
        return;
    close(log->descriptor);
    name_pool_free(&log->pool);
    ARRAY_FREE(&log->links);
    map_free(&log->newest);
    free(log);
}
