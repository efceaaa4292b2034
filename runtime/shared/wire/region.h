// The memory that all watched processes of one recording share with the drain.
//
// It is a header and a pool of chunks. A writer claims a chunk by clearing its bit, appends
// records, and publishes its length after each one, so what it has committed survives its death.
// It links each full chunk to the next; such a chain is a stream, and the drain gives chunks back.
// No step takes a lock, so a writer that is killed anywhere stops nobody.
//
// Any process can scribble here. Neither side may follow an index from it without checking.
#pragma once

#include <stdatomic.h>
#include <stdint.h>
#include <sys/resource.h>

#include "runtime/shared/base/system_call.h"
#include "runtime/shared/wire/event.h"

enum {
    CHUNK_BYTES = 8192,
    CHUNK_WORDS = CHUNK_BYTES / 8 - 3,
    REGION_MAX_CHUNKS = (256 << 20) / CHUNK_BYTES,
    REGION_HEADER_BYTES = 2 * CHUNK_BYTES,
    // A stream numbers its own definitions, from 1, and starts over here.
    STREAM_ID_LIMIT = 1 << 20,
    STREAM_MODULE_LIMIT = 1 << 12,
    STREAM_INTERPRETED = STREAM_MODULE_LIMIT - 2, // As a frame's module: its offset is a location.
    // While writers queue for room, each may take this many chunks before it queues again.
    CHUNKS_PER_TURN = 8,
};

// What the hooks do just now. Above these bits is a number that changes with each recording.
enum control {
    CONTROL_HEAP = 1 << 0,
    CONTROL_LOCKS = 1 << 1,
    CONTROL_LIGHT_HEAP = 1 << 2,
    CONTROL_LIGHT_LOCKS = 1 << 3,
    CONTROL_MMAP = 1 << 4,
    CONTROL_RECORDING = 1 << 5, // Set with any of the above; alone, it is the API and lifecycles.
    CONTROL_OPEN = 1 << 6,      // Also in standby.
    CONTROL_UNSETTLED = 1 << 7, // Never in a region: the process has yet to look for its own.
    CONTROL_WAITS = 1 << 8,
    CONTROL_EPOCH_SHIFT = 9,
};

struct region_settings {
    uint64_t sample_bytes;
    uint16_t max_depth;
    uint8_t use_counter, use_libunwind, follow_forks, is_exact, checks_leaks, padding;
};

struct region_header {
    _Atomic uint32_t control;
    _Atomic uint32_t statistics_round; // A change asks for the allocator's figures.
    struct region_settings settings;

    _Alignas(64) _Atomic uint32_t doorbell; // A futex: writers ask for a sweep.
    _Atomic uint32_t progress;              // A futex: the drain has taken a step.
    _Atomic uint32_t returned;              // Changes when chunks are given back.
    _Atomic uint32_t writer_is_waiting;
    _Atomic uint32_t silent_at; // One more than `progress` where a forked child waited in vain.
    _Atomic uint32_t streams;   // Each pins a chunk.
    _Atomic uint32_t last_process;
    _Atomic uint32_t forks_begun, last_forker;
    // A futex. The end of this process may kill the collector, so after its EXIT event it waits.
    _Atomic uint32_t awaited_exit;
    // A process that exits draws a ticket, and waits on the futex until its leak check is done.
    _Atomic uint32_t exit_tickets, exits_checked;
    _Atomic uint64_t dropped[LOSS_CORRUPT_REGION];
    _Atomic uint32_t drain_tid; // A robust futex: the kernel marks it when the drain dies.

    _Alignas(64) _Atomic uint64_t vacant[REGION_MAX_CHUNKS / 64];
    _Atomic uint64_t announced[REGION_MAX_CHUNKS / 64]; // First chunks of new streams.
};

struct chunk {
    _Atomic uint32_t committed; // Words.
    _Atomic uint32_t next;      // One more than the index of the next chunk, once this is full.
    _Atomic uint64_t claimed_at;
    _Atomic uint32_t admitted; // A futex: the drain has told its sink of this stream's fork.
    uint32_t process;
    uint64_t words[CHUNK_WORDS];
};

_Static_assert(sizeof(struct region_header) <= REGION_HEADER_BYTES, "the header fits");
_Static_assert(sizeof(struct chunk) == CHUNK_BYTES, "chunks are whole pages");

// A record is a head word and then whole words. An event has its ticks in the head, and a word for
// each field, in which ids are the stream's own. The other types have an argument there instead.
enum record_type {
    // Argument: a number of bytes, which follow. They add to the stream's pending bytes, or replace
    // them if the detail is set. The next definition or TEXT field uses them up.
    RECORD_BYTES = EVENT_TYPE_LIMIT,
    RECORD_THREAD, // Argument: the tid of the events that follow.
    // Argument: ticks. Words: the parent process and the child's pid. Only first in a stream.
    RECORD_FORK,
    // Definitions. The argument is the id.
    RECORD_NAME,
    RECORD_MODULE,   // Bytes: the path, a NUL, the build id. Ids are below STREAM_MODULE_LIMIT.
    RECORD_LOCATION, // Bytes: name, function and file, each with a NUL. Words: line and colour.
    // Word: how many outer frames it shares with the stream's previous stack, and the pid in the
    // high
    // half. Bytes: the others, outermost first, each with the module's id above FRAME_MODULE_SHIFT.
    RECORD_STACK,
};

enum { HEAD_DETAIL_SHIFT = 8, HEAD_ARGUMENT_SHIFT = 16, FRAME_MODULE_SHIFT = 52 };

// Ticks lose their top bits here, and the drain restores them from its own clock.
static inline uint64_t record_head(unsigned type, uint8_t detail, uint64_t argument)
{
    return type | (uint64_t)detail << HEAD_DETAIL_SHIFT | argument << HEAD_ARGUMENT_SHIFT;
}

// One side's private copy of where things are.
struct region {
    struct region_header *header;
    struct chunk *chunks;
    uint32_t chunk_count; // A multiple of 64.
};

static inline struct region region_at(void *start, size_t size)
{
    size_t chunks = LESSER((size - REGION_HEADER_BYTES) / CHUNK_BYTES, REGION_MAX_CHUNKS);
    return (struct region){start, (struct chunk *)((char *)start + REGION_HEADER_BYTES),
                           (uint32_t)chunks / 64 * 64};
}

// The last chunks are kept for frees and releases.
static inline uint32_t region_reserve(const struct region *region)
{
    return region->chunk_count / 16;
}

// The most address space that a process can spare for one of holdup's tables, under `ulimit -v`.
static inline size_t spare_address_space(void)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    SYSTEM_CALL(SYS_prlimit64, 0, RLIMIT_AS, NULL, &limit);
    return GREATER(limit.rlim_cur / 32 >> 20, 1) << 20;
}

static inline void region_ring(const struct region *region)
{
    atomic_fetch_add(&region->header->doorbell, 1);
    futex_wake_all(&region->header->doorbell);
}

static inline uint32_t region_number_process(const struct region *region)
{
    uint32_t process = ++region->header->last_process;
    return process ? process : 1;
}
