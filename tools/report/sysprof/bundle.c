#include "tools/report/sysprof/bundle.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "runtime/shared/base/compiler.h"

enum { UNPACKED_STEP = 1 << 16, MAX_UNPACKED_BYTES = 1 << 30, LAST_KERNEL_SYMBOL_BYTES = 1 << 16 };

// The table is a list of these, followed by the names that they point at.
struct table_entry {
    uint64_t first, last;
    uint32_t pid, name_offset, tag_offset, padding;
};

void bundle_add_chunk(struct bundle *bundle, const SysprofCaptureFileChunk *chunk)
{
    struct text path = CAPTURE_TEXT(chunk->path);
    const char *name = name_pool_add(bundle->pool, path) ?: "";
    if (strcmp(name, "__symbols__") == 0 || strcmp(name, "__symbols__.gz") == 0)
        buffer_append(&bundle->table, chunk->data, chunk->len);
    else if (strcmp(name, "/proc/kallsyms") == 0 || strcmp(name, "/proc/kallsyms.gz") == 0)
        buffer_append(&bundle->kallsyms, chunk->data, chunk->len);
}

// Keeps what comes before any damage, and adds a NUL.
static void unpack(struct buffer *file)
{
    z_stream stream = {.next_in = file->bytes, .avail_in = (uInt)file->size};
    if (file->size > 3 && memcmp(file->bytes, "\x1f\x8b\x08", 3) == 0 &&
        inflateInit2(&stream, MAX_WBITS + 16) == Z_OK) {
        struct buffer plain = {0};
        for (int status = Z_OK; status == Z_OK && plain.size < MAX_UNPACKED_BYTES;
             plain.size = stream.total_out) {
            stream.next_out = buffer_reserve(&plain, UNPACKED_STEP);
            stream.avail_out = UNPACKED_STEP;
            status = inflate(&stream, Z_NO_FLUSH);
        }
        inflateEnd(&stream);
        buffer_free(file);
        *file = plain;
    }
    buffer_append(file, "", 1);
}

static void parse_table(struct bundle *bundle)
{
    const char *bytes = (const char *)bundle->table.bytes;
    size_t names_start = bundle->table.size;
    struct table_entry entry;
    for (size_t place = 0; place + sizeof entry <= names_start; place += sizeof entry) {
        memcpy(&entry, bytes + place, sizeof entry);
        if (!entry.name_offset || entry.name_offset >= bundle->table.size)
            continue;
        names_start = LESSER(names_start, entry.name_offset);
        ranges_add(KEYED_GET(&bundle->by_pid, entry.pid), entry.first, entry.last - entry.first + 1,
                   bytes + entry.name_offset);
    }
}

// Lines read "ffffffff81000000 T name", and a symbol reaches to the next.
static void parse_kallsyms(struct bundle *bundle)
{
    char *rest = (char *)bundle->kallsyms.bytes;
    for (char *line; (line = strsep(&rest, "\n"));) {
        uint64_t address = strtoull(line, &line, 16);
        if (!address || strlen(line) <= strlen(" T "))
            continue;
        line += strlen(" T ");
        ranges_add(&bundle->kernel, address, LAST_KERNEL_SYMBOL_BYTES, strsep(&line, "\t "));
    }
}

void bundle_parse(struct bundle *bundle)
{
    unpack(&bundle->table);
    unpack(&bundle->kallsyms);
    parse_table(bundle);
    parse_kallsyms(bundle);
}

const char *bundle_name(struct bundle *bundle, uint32_t pid, uint64_t address, bool in_kernel)
{
    struct ranges *own = KEYED_FIND(&bundle->by_pid, pid);
    const struct range *range = in_kernel ? ranges_find(&bundle->kernel, address) : NULL;
    if (!range && own)
        range = ranges_find(own, address);
    return range ? name_pool_add(bundle->pool, text_of(range->value)) : NULL;
}

void bundle_free(struct bundle *bundle)
{
    ARRAY_FOR_EACH (ranges, &bundle->by_pid)
        ranges_free(ranges);
    KEYED_FREE(&bundle->by_pid);
    ranges_free(&bundle->kernel);
    buffer_free(&bundle->table);
    buffer_free(&bundle->kallsyms);
}
