#include "tools/collect/flight/overflow.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/shared/base/memory.h"
#include "runtime/shared/wire/decoder.h"
#include "tools/trace/packer.h"

enum { LARGEST_RING_BYTES = 64 << 20, BACKLOG_PER_ROOM = 3 };

// The stored blocks are one log: the file, and after it those that found no room there.
struct overflow {
    struct writer *writer;
    uint64_t max_bytes;
    const struct recording_info *info;
    struct buffer unwritten;
    uint64_t position; // In the log, of the next block to read back.
    int file;
    uint64_t capacity;
    struct catalog *catalog;
    struct ring *ring; // NULL until reading back begins.
    bool ring_has_events;
    struct packer packer;
    struct buffer read;
    struct decoder *decoder;
};

struct overflow *overflow_create(struct writer *writer, uint64_t max_bytes,
                                 const struct recording_info *info)
{
    struct overflow *overflow = memory_zeroed(1, sizeof *overflow);
    *overflow = (struct overflow){writer, max_bytes, info, .position = sizeof(struct file_header),
                                  .decoder = decoder_create()};
    return overflow;
}

void overflow_destroy(struct overflow *overflow)
{
    if (!overflow)
        return;
    ring_destroy(overflow->ring);
    if (overflow->catalog)
        catalog_destroy(overflow->catalog);
    decoder_destroy(overflow->decoder);
    packer_free(&overflow->packer);
    buffer_free(&overflow->unwritten);
    buffer_free(&overflow->read);
    free(overflow);
}

static uint64_t backlog_of(const struct overflow *overflow)
{
    return writer_size(overflow->writer) + overflow->unwritten.size - overflow->position;
}

// An eighth is left for the names, which come last.
static uint64_t room_of(const struct overflow *overflow)
{
    uint64_t size = writer_size(overflow->writer), disk = writer_disk_room(overflow->writer);
    uint64_t limit = LESSER(overflow->max_bytes, size + LESSER(disk, overflow->max_bytes));
    limit -= LESSER(limit / 8, LARGEST_RING_BYTES);
    return overflow->unwritten.size ? 0 : GREATER(limit, size) - size;
}

static bool read_log(struct overflow *overflow, void *bytes, size_t size)
{
    uint64_t written = writer_size(overflow->writer);
    if (overflow->position < written)
        return pread(overflow->file, bytes, size, (off_t)overflow->position) == (ssize_t)size;
    memcpy(bytes, overflow->unwritten.bytes + (overflow->position - written), size);
    return true;
}

// False if somebody has changed the file.
static bool read_block_back(struct overflow *overflow)
{
    struct block_header header;
    if (!read_log(overflow, &header, sizeof header) || !format_block_header_is_valid(&header))
        return false;
    size_t size = sizeof header + header.stored_size;
    struct text packed = {(const char *)buffer_reserve(&overflow->read, size), size};
    struct block block;
    struct events_span span;
    if (size > backlog_of(overflow) || !read_log(overflow, overflow->read.bytes, size) ||
        !packer_unpack(&overflow->packer, packed, &block))
        return false;
    overflow->position += size;
    if (block.kind == BLOCK_DEFINITIONS)
        catalog_add(overflow->catalog, &block);
    if (block.kind == BLOCK_EVENTS && decoder_open(overflow->decoder, &block, &span)) {
        overflow->ring_has_events |= backlog_of(overflow) < overflow->capacity;
        ring_add_packed(overflow->ring, packed, &span, overflow->ring_has_events);
    }
    return true;
}

static void read_back_to(struct overflow *overflow, uint64_t backlog)
{
    if (!overflow->ring) {
        uint64_t whole = writer_size(overflow->writer) + room_of(overflow);
        overflow->capacity = LESSER(GREATER(whole / 3, RING_MIN_BYTES), LARGEST_RING_BYTES);
        overflow->catalog = catalog_create();
        overflow->ring =
            ring_create(overflow->capacity, OVERFLOW_OVERWRITE, overflow->catalog, overflow->info);
    }
    overflow->file = writer_reopen(overflow->writer);
    while (backlog_of(overflow) > backlog) {
        if (read_block_back(overflow))
            continue;
        ring_mark_gap(overflow->ring);
        uint64_t written = writer_size(overflow->writer);
        overflow->position =
            overflow->position < written ? written : written + overflow->unwritten.size;
    }
    close(overflow->file);
}

bool overflow_add(struct overflow *overflow, const struct block *block)
{
    struct text packed = packer_pack(&overflow->packer, block);
    uint64_t room = room_of(overflow), size = packed.length;
    if (size <= room) {
        writer_put_packed(overflow->writer, packed);
        room -= size;
    } else {
        // Where others have filled the disk all at once, the reading is spread over one more ring.
        uint64_t held =
            LESSER(writer_size(overflow->writer) / BACKLOG_PER_ROOM, LARGEST_RING_BYTES);
        buffer_append(&overflow->unwritten, packed.bytes, size);
        room = backlog_of(overflow) > LARGEST_RING_BYTES / 8
                   ? held - LESSER(held, overflow->unwritten.size)
                   : 0;
    }
    uint64_t backlog = backlog_of(overflow);
    if (backlog / BACKLOG_PER_ROOM >= room)
        read_back_to(overflow,
                     (uint64_t)((double)(backlog - size) * (double)room / (double)(room + size)));
    return overflow->unwritten.size && !backlog_of(overflow);
}

bool overflow_has_begun(const struct overflow *overflow)
{
    return overflow->unwritten.size;
}

struct ring *overflow_take_ring(struct overflow *overflow, struct catalog **catalog,
                                uint64_t *capacity)
{
    read_back_to(overflow, 0);
    struct ring *ring = overflow->ring;
    *catalog = overflow->catalog;
    *capacity = overflow->capacity;
    overflow->ring = NULL;
    overflow->catalog = NULL;
    return ring;
}
