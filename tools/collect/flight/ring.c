#include "tools/collect/flight/ring.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "runtime/base/memory.h"
#include "tools/collect/flight/split.h"
#include "tools/model/api_parts.h"
#include "tools/model/heap/heap.h"
#include "tools/model/locks/locks.h"
#include "tools/model/replay.h"
#include "tools/trace/packer.h"

enum { BLOCKS_PER_RING = 8, SMALLEST_BLOCK_BYTES = 1 << 10, LARGEST_BLOCK_BYTES = 1 << 20 };

struct entry {
    TAILQ_ENTRY(entry) link;
    uint64_t events;
    size_t size;
    char packed[];
};

TAILQ_HEAD(entries, entry);

struct ring {
    uint64_t capacity, used;
    enum overflow_policy policy;
    bool has_stopped, has_checkpoint;
    struct entries entries;
    struct replay *checkpoint;
    struct flight_counts counts;
    struct packer packer, unpacker;
};

size_t ring_block_bytes(uint64_t capacity)
{
    return LESSER(GREATER(capacity / BLOCKS_PER_RING, SMALLEST_BLOCK_BYTES), LARGEST_BLOCK_BYTES);
}

struct ring *ring_create(uint64_t capacity, enum overflow_policy policy, struct catalog *catalog,
                         const struct recording_info *info)
{
    struct ring *ring = memory_zeroed(1, sizeof *ring);
    ring->capacity = capacity;
    ring->policy = policy;
    TAILQ_INIT(&ring->entries);
    ring->checkpoint = replay_create(catalog, info, NULL);
    model_attach(ring->checkpoint->model, &heap_part);
    model_attach(ring->checkpoint->model, &locks_part);
    model_attach_api_parts(ring->checkpoint->model);
    return ring;
}

static void remove_entry(struct ring *ring, struct entry *entry)
{
    TAILQ_REMOVE(&ring->entries, entry, link);
    ring->used -= sizeof *entry + entry->size;
    free(entry);
}

void ring_destroy(struct ring *ring)
{
    if (!ring)
        return;
    for (struct entry *entry = TAILQ_FIRST(&ring->entries), *next; entry; entry = next) {
        next = TAILQ_NEXT(entry, link);
        free(entry);
    }
    replay_destroy(ring->checkpoint);
    packer_free(&ring->packer);
    packer_free(&ring->unpacker);
    free(ring);
}

static void add_to_checkpoint(struct ring *ring, const struct block *block)
{
    replay_block(ring->checkpoint, block);
    ring->has_checkpoint = true;
}

static void make_room(struct ring *ring, uint64_t needed)
{
    for (struct entry *oldest = TAILQ_FIRST(&ring->entries), *next;
         oldest && ring->used + needed > ring->capacity; oldest = next) {
        struct block block;
        if (packer_unpack(&ring->unpacker, (struct text){oldest->packed, oldest->size}, &block))
            add_to_checkpoint(ring, &block);
        ring->counts.overwritten += oldest->events;
        ring->counts.retained -= oldest->events;
        next = TAILQ_NEXT(oldest, link);
        remove_entry(ring, oldest);
    }
}

static void store(struct ring *ring, struct text packed, uint64_t events)
{
    struct entry *entry = memory_resize(NULL, 1, sizeof *entry + packed.length);
    entry->events = events;
    entry->size = packed.length;
    memcpy(entry->packed, packed.bytes, packed.length);
    TAILQ_INSERT_TAIL(&ring->entries, entry, link);
    ring->used += sizeof *entry + packed.length;
    ring->counts.stored += events;
    ring->counts.retained += events;
}

// A block without events only tells the time. A quiet hour of them must not push events out.
static void forget_idle_time(struct ring *ring)
{
    struct entry *newest = TAILQ_LAST(&ring->entries, entries);
    if (newest && !newest->events)
        remove_entry(ring, newest);
}

static void add_piece(void *context, const struct block *block) {
struct ring *ring = context;
 if (ring->has_stopped) {
        ring->counts.dropped += block->events;
        return;
    }
    forget_idle_time(ring);
    struct text packed = packer_pack(&ring->packer, block);
    uint64_t needed = sizeof(struct entry) + packed.length;
    bool is_oversized = needed > ring->capacity;
    if (ring->policy == OVERFLOW_STOP && ring->used + needed > ring->capacity) {
        ring->has_stopped = true;
        *(is_oversized ? &ring->counts.oversized : &ring->counts.dropped) += block->events;
        return;
    }
    make_room(ring, needed);
    if (is_oversized) {
        add_to_checkpoint(ring, block);
        ring->counts.oversized += block->events;
    } else {
        store(ring, packed, block->events);
    }
}

void ring_add(struct ring *ring, const struct block *block)
{
    ring->counts.observed += block->events;
    // The drain cannot cut finer than a chunk for each busy thread.
    if (block->size > ring->capacity / 2 && !ring->has_stopped)
        split_block(block, ring->capacity / 4, add_piece, ring);
    else
        add_piece(ring, block);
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
    writer_put(writer, &(struct block){.kind = BLOCK_FLIGHT, .bytes = body.bytes, .size = body.size});
    buffer_free(&body);

    if (ring->has_checkpoint)
        model_save(ring->checkpoint->model, writer_sink, writer);
    for (struct entry *entry = TAILQ_FIRST(&ring->entries); entry; entry = TAILQ_NEXT(entry, link))
        writer_put_packed(writer, (struct text){entry->packed, entry->size});
}
