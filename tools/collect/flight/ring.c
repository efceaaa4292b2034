#include "tools/collect/flight/ring.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "runtime/shared/base/memory.h"
#include "runtime/shared/base/record_ring.h"
#include "runtime/shared/wire/decoder.h"
#include "runtime/shared/wire/encoder.h"
#include "tools/collect/flight/split.h"
#include "tools/model/api_parts.h"
#include "tools/model/locks/locks.h"
#include "tools/model/memory/holdings.h"
#include "tools/model/memory/leaks.h"
#include "tools/model/replay.h"
#include "tools/model/threads/threads.h"
#include "tools/trace/packer.h"

enum { BLOCKS_PER_RING = 8, SMALLEST_BLOCK_BYTES = 1 << 10, LARGEST_BLOCK_BYTES = 1 << 20 };

enum { RING_BYTES_PER_STACK = 128, LEAST_STACK_LIMIT = 1 << 16 };

struct ring {
    struct record_ring records; // Each is a count of events and a packed block.
    uint64_t idle_bytes;        // Of the newest entry, if it has no events.
    uint64_t idle_since;        // The end of the last block with events.
    enum overflow_policy policy;
    bool has_stopped, has_checkpoint;
    struct replay *checkpoint;
    struct flight_counts counts;
    struct packer packer, unpacker;
    struct buffer record;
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
    ring->policy = policy;
    ring->records = (struct record_ring){memory_resize(NULL, capacity, 1), .capacity = capacity};
    ring->checkpoint = replay_create(catalog, info, NULL);
    model_forget_old_processes(ring->checkpoint->model);
    model_attach(ring->checkpoint->model, &threads_part);
    model_attach(ring->checkpoint->model, &holdings_part);
    model_attach(ring->checkpoint->model, &leaks_part);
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
    buffer_free(&ring->record);
    free(ring->records.bytes);
    free(ring);
}

// The packed block lasts until the next use of the ring.
static struct text pop(struct ring *ring, struct record_ring *records, uint64_t *events)
{
    record_ring_pop(records, &ring->record);
    memcpy(events, ring->record.bytes, sizeof *events);
    return (struct text){(const char *)ring->record.bytes + sizeof *events,
                         ring->record.size - sizeof *events};
}

static uint64_t cost_of(struct text packed)
{
    return record_ring_cost(sizeof(uint64_t) + packed.length);
}

static void add_to_checkpoint(struct ring *ring, const struct block *block)
{
    replay_block(ring->checkpoint, block);
    ring->has_checkpoint = true;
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
    while (ring->records.used && !record_ring_has_room(&ring->records, needed)) {
        uint64_t events;
        struct text packed = pop(ring, &ring->records, &events);
        overwrite(ring, packed, events);
        ring->counts.retained -= events;
    }
}

static void store(struct ring *ring, struct text packed, uint64_t events)
{
    ring->record.size = 0;
    buffer_append(&ring->record, &events, sizeof events);
    buffer_append(&ring->record, packed.bytes, packed.length);
    record_ring_push(&ring->records, &ring->record);
    ring->idle_bytes = events ? 0 : cost_of(packed);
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
    uint64_t needed = cost_of(packed);
    bool is_oversized = needed > ring->records.capacity;
    if (ring->policy == OVERFLOW_STOP && !record_ring_has_room(&ring->records, needed)) {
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
    ring->records.used -= ring->idle_bytes;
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
    if (block->size > ring->records.capacity / 2 && !ring->has_stopped)
        split_block(block, ring->records.capacity / 4, add_piece, ring);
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
    uint64_t needed = cost_of(packed), events = span->events;
    ring->idle_since = span->end_time;
    ring->counts.observed += events;
    make_room(ring, needed);
    if (is_kept && needed <= ring->records.capacity) {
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
    uint64_t events;
    for (struct record_ring unread = ring->records; unread.used;)
        writer_put_packed(writer, pop(ring, &unread, &events));
}
