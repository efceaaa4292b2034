#include "tools/collect/flight/ring.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "runtime/shared/base/memory.h"
#include "runtime/shared/wire/decoder.h"
#include "runtime/shared/wire/encoder.h"
#include "tools/collect/flight/split.h"
#include "tools/model/api_parts.h"
#include "tools/model/locks/locks.h"
#include "tools/model/memory/resident.h"
#include "tools/model/replay.h"
#include "tools/trace/packer.h"

enum { BLOCKS_PER_RING = 8, SMALLEST_BLOCK_BYTES = 1 << 10, LARGEST_BLOCK_BYTES = 1 << 20 };

enum { RING_BYTES_PER_STACK = 128, LEAST_STACK_LIMIT = 1 << 16 };

// Comes before each packed block.
struct entry {
    uint64_t events, size;
};

// Positions count all bytes ever stored. One piece of memory cannot fragment, however long it runs.
struct ring {
    char *bytes;
    uint64_t capacity;
    uint64_t oldest, end;
    uint64_t idle_bytes; // Of the newest entry, if it has no events.
    uint64_t idle_since; // The end of the last block with events.
    enum overflow_policy policy;
    bool has_stopped, has_checkpoint;
    struct replay *checkpoint;
    struct flight_counts counts;
    struct packer packer, unpacker;
    struct buffer copy;
};

size_t ring_block_bytes(uint64_t capacity)
{
    return LESSER(GREATER(capacity / BLOCKS_PER_RING, SMALLEST_BLOCK_BYTES), LARGEST_BLOCK_BYTES);
}

size_t ring_stack_limit(uint64_t capacity)
{
    return GREATER(capacity / RING_BYTES_PER_STACK, LEAST_STACK_LIMIT);
}

bool ring_would_fit(uint64_t capacity)
{
    void *room = mmap(NULL, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return room != MAP_FAILED && munmap(room, capacity) == 0;
}

struct ring *ring_create(uint64_t capacity, enum overflow_policy policy, struct catalog *catalog,
                         const struct recording_info *info)
{
    struct ring *ring = memory_zeroed(1, sizeof *ring);
    ring->capacity = capacity;
    ring->policy = policy;
    ring->bytes = memory_resize(NULL, capacity, 1);
    ring->checkpoint = replay_create(catalog, info, NULL);
    model_forget_old_processes(ring->checkpoint->model);
    model_attach(ring->checkpoint->model, &resident_part);
    model_attach(ring->checkpoint->model, &locks_part);
    model_attach_api_parts(ring->checkpoint->model);
    return ring;
}

void ring_destroy(struct ring *ring)
{
    if (!ring)
        return;
    replay_destroy(ring->checkpoint);
    packer_free(&ring->packer);
    packer_free(&ring->unpacker);
    buffer_free(&ring->copy);
    free(ring->bytes);
    free(ring);
}

static void append(struct ring *ring, const void *bytes, size_t size)
{
    size_t offset = ring->end % ring->capacity, first = LESSER(size, ring->capacity - offset);
    memcpy(ring->bytes + offset, bytes, first);
    memcpy(ring->bytes, (const char *)bytes + first, size - first);
    ring->end += size;
}

static void copy_out(const struct ring *ring, uint64_t *position, void *bytes, size_t size)
{
    size_t offset = *position % ring->capacity, first = LESSER(size, ring->capacity - offset);
    memcpy(bytes, ring->bytes + offset, first);
    memcpy((char *)bytes + first, ring->bytes, size - first);
    *position += size;
}

// Moves `position` past an entry. Its packed block lasts until the next call.
static struct text read_entry(struct ring *ring, uint64_t *position, struct entry *entry)
{
    copy_out(ring, position, entry, sizeof *entry);
    char *packed = (char *)buffer_reserve(&ring->copy, entry->size);
    copy_out(ring, position, packed, entry->size);
    return (struct text){packed, entry->size};
}

static void add_to_checkpoint(struct ring *ring, const struct block *block)
{
    replay_block(ring->checkpoint, block);
    ring->has_checkpoint = true;
}

static bool has_room(const struct ring *ring, uint64_t needed)
{
    return ring->end - ring->oldest + needed <= ring->capacity;
}

static void overwrite(struct ring *ring, struct text packed, uint64_t events)
{
    struct block block;
    if (packer_unpack(&ring->unpacker, packed, &block))
        add_to_checkpoint(ring, &block);
    ring->counts.overwritten += events;
}

static void make_room(struct ring *ring, uint64_t needed)
{
    while (ring->oldest < ring->end && !has_room(ring, needed)) {
        struct entry entry;
        struct text packed = read_entry(ring, &ring->oldest, &entry);
        overwrite(ring, packed, entry.events);
        ring->counts.retained -= entry.events;
    }
}

static void store(struct ring *ring, struct text packed, uint64_t events)
{
    struct entry entry = {events, packed.length};
    append(ring, &entry, sizeof entry);
    append(ring, packed.bytes, packed.length);
    ring->idle_bytes = events ? 0 : sizeof entry + packed.length;
    ring->counts.stored += events;
    ring->counts.retained += events;
}

static void add_piece(void *context, const struct block *block)
{
    struct ring *ring = context;
    if (ring->has_stopped) {
        ring->counts.dropped += block->events;
        return;
    }
    struct text packed = packer_pack(&ring->packer, block);
    uint64_t needed = sizeof(struct entry) + packed.length;
    bool is_oversized = needed > ring->capacity;
    if (ring->policy == OVERFLOW_STOP && !has_room(ring, needed)) {
        ring->has_stopped = true;
        *(is_oversized ? &ring->counts.oversized : &ring->counts.dropped) += block->events;
        return;
    }
    make_room(ring, needed);
    if (is_oversized) {
        add_to_checkpoint(ring, block);
        ring->idle_bytes = 0;
        ring->counts.oversized += block->events;
    } else {
        store(ring, packed, block->events);
    }
}

// A quiet hour must not push events out, so one block without events stands for all of it.
static void add_idle_time(struct ring *ring, uint64_t end_time)
{
    uint64_t start = ring->idle_since / ENCODER_TIME_UNIT;
    struct encoder encoder = {.start_time = start, .end_time = start};
    struct block block = encoder_finish(&encoder, end_time);
    ring->end -= ring->idle_bytes;
    ring->idle_bytes = 0;
    add_piece(ring, &block);
    encoder_free(&encoder);
}

void ring_add(struct ring *ring, const struct block *block)
{
    if (!block->events) {
        if (!ring->has_stopped)
            add_idle_time(ring, block->end_time);
        return;
    }
    ring->idle_since = block->end_time;
    ring->counts.observed += block->events;
    // The drain cannot cut finer than a chunk for each busy thread.
    if (block->size > ring->capacity / 2 && !ring->has_stopped)
        split_block(block, ring->capacity / 4, add_piece, ring);
    else
        add_piece(ring, block);
}

void ring_mark_gap(struct ring *ring)
{
    model_mark_gap(ring->checkpoint->model);
    ring->has_checkpoint = true;
}

void ring_add_packed(struct ring *ring, struct text packed, const struct events_span *span,
                     bool is_kept)
{
    uint64_t needed = sizeof(struct entry) + packed.length, events = span->events;
    ring->idle_since = span->end_time;
    ring->counts.observed += events;
    make_room(ring, needed);
    if (is_kept && needed <= ring->capacity) {
        store(ring, packed, events);
    } else {
        overwrite(ring, packed, events);
        ring->counts.stored += events;
    }
    ring->idle_bytes = 0;
}

bool ring_has_stopped(const struct ring *ring)
{
    return ring->has_stopped;
}

void ring_write(struct ring *ring, uint64_t lost, struct writer *writer)
{
    struct flight_counts counts = ring->counts;
    struct buffer body = {0};
    counts.observed += lost;
    counts.dropped += lost;
    format_put_flight(&body, &counts);
    writer_put(writer,
               &(struct block){.kind = BLOCK_FLIGHT, .bytes = body.bytes, .size = body.size});
    buffer_free(&body);

    if (ring->has_checkpoint)
        model_save(ring->checkpoint->model, writer_sink, writer);
    struct entry entry;
    for (uint64_t position = ring->oldest; position < ring->end;)
        writer_put_packed(writer, read_entry(ring, &position, &entry));
}
