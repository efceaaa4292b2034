// The trace file: a header, then self-contained, checksummed blocks. Little-endian throughout.
// Whatever is here is kept for good; docs/trace-format.md describes it.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "runtime/shared/base/buffer.h"
#include "runtime/shared/wire/schema.h"

#define FILE_MAGIC "\211holdup\n"

enum {
    FORMAT_VERSION = 2,
    BLOCK_MAGIC = 0x6b6c62f7,
    MAX_STACK_DEPTH = 4096,
    MAX_TEXT_BYTES = 1 << 20,
    MAX_BLOCK_BYTES = 64 << 20,
    MAX_BLOCK_PARTS = 16,
};

struct file_header {
    char magic[8];
    uint32_t version;
    uint32_t checksum; // Of the bytes before it.
};

// Readers skip the kinds that they do not know.
enum block_kind {
    BLOCK_INFO = 1,        // First: a recording_info, and the schema of the events.
    BLOCK_DEFINITIONS = 2, // Records; comes before the events that use them.
    BLOCK_EVENTS = 3,      // All events of one span of time; spans follow one another.
    BLOCK_SYMBOLS = 4,     // Records that name frames and variables.
    BLOCK_CHECKPOINT = 5,  // Records that sum up the events that a flight ring has overwritten.
    BLOCK_FLIGHT = 6,      // A flight_counts.
    BLOCK_END = 7,         // Empty. Last, in a trace that was finished.
};

enum block_codec { CODEC_NONE, CODEC_ZSTD };

struct block_header {
    uint32_t magic;
    uint16_t kind;
    uint16_t codec;
    uint32_t stored_size;
    uint32_t size;
    uint32_t stored_checksum;
    uint32_t checksum; // Of the bytes before it.
};

_Static_assert(sizeof(struct file_header) == 16, "part of the format");
_Static_assert(sizeof(struct block_header) == 24, "part of the format");

// A block in memory, not compressed.
struct block {
    enum block_kind kind;
    const uint8_t *bytes;
    size_t size;
    // From a producer of BLOCK_EVENTS only:
    uint64_t events;
    uint64_t end_time;
    size_t part_count; // Each part has statistics of its own, so it compresses best apart.
    size_t part_ends[MAX_BLOCK_PARTS];
    uint32_t noisy_parts; // A bit for each part in which a search for repeats is wasted.
};

// Tags of the records in BLOCK_DEFINITIONS. Each body begins with its id. Ids of each kind count
// up from 1, equal things have one id, and a definition refers only to earlier ones.
enum definition_tag {
    DEFINE_NAME = 1,     // text
    DEFINE_MODULE = 2,   // path text, build id text
    DEFINE_FRAME = 3,    // module (0 for code in none), return address, [pid, [location]]
    DEFINE_STACK = 4,    // id less the id of the outer stack (which is 0 for none), frame
    DEFINE_LOCATION = 5, // names of the zone, the function and the file; line, colour
};

// A stack that does not reach its thread's start has an outermost frame in no module, with one of
// these as its offset.
enum { FRAME_OFFSET_CUT = 1, FRAME_OFFSET_TOO_DEEP = 2, FRAME_OFFSET_MERGED = 3 };

enum recording_mode { MODE_EXACT, MODE_LIGHT };

enum recorded_set {
    RECORD_HEAP = 1,
    RECORD_LOCKS = 2,
    RECORD_MMAP = 4,
    RECORD_API = 8,
    RECORD_ALL = 15, // That the API can ask for. Its locks include the waits.
    RECORD_WAITS = 16,
    RECORD_THREADS = 32, // Only by a collector.
};

struct recording_info {
    uint64_t mode;
    uint64_t recorded;
    uint64_t sample_bytes; // A block's chance in light mode is 1 - exp(-max(size, 1) / this).
    uint64_t max_depth;
    uint64_t start_realtime_ns;
    uint64_t start_monotonic_ns; // CLOCK_MONOTONIC at time 0 of the trace.
};

struct flight_counts {
    uint64_t observed, stored, retained, overwritten, dropped, oversized;
};

// CRC-32C.
uint32_t format_checksum(const void *bytes, size_t size);

struct file_header format_file_header(void);
struct block_header format_block_header(enum block_kind kind, enum block_codec codec,
                                        const void *stored, size_t stored_size, size_t size);
// Checks the magic, the header's own checksum and the limits.
bool format_block_header_is_valid(const struct block_header *header);

// Both are lists of numbers in the order of their members, and the schema follows the first. More
// may be appended.
void format_put_info(struct buffer *out, const struct recording_info *info);
bool format_get_info(const struct block *block, struct recording_info *info, struct schema *schema);
void format_put_flight(struct buffer *out, const struct flight_counts *counts);
bool format_get_flight(const struct block *block, struct flight_counts *counts);
