// Streams the blocks of a trace, from a file, a pipe or memory. Accepts any bytes, and holds one
// block at a time.
//
// A trace that is cut off, damaged or still being written gives every block that can be read, with
// warnings. The writer of a file holds locks on two of its bytes: on byte 0 until the file is
// finished, and on byte 1 while a watched process lives. So a reader that starts just as the
// program ends can wait for the whole trace.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "runtime/shared/wire/format.h"

enum { READER_LOCK_UNFINISHED = 0, READER_LOCK_WATCHING = 1 };

// Says what is wrong with the file, without its name.
struct reader_error {
    char text[160];
};

struct reader_status {
    uint64_t position, size; // In bytes; the size of a pipe is 0.
    uint64_t block_start;    // Of the last block.
    uint64_t gaps;           // Damaged stretches passed so far.
    bool complete;           // The end has been read, and nothing was damaged.
    bool being_written;
};

struct reader_damage {
    uint64_t gaps, bytes, first_byte;
};

struct reader;

// NULL for what is no readable trace.
struct reader *reader_open(const char *path, struct reader_error *error);
void reader_close(struct reader *reader);

const struct recording_info *reader_info(const struct reader *reader);
const struct schema *reader_schema(const struct reader *reader);
// The next block after BLOCK_INFO, of any kind, valid until the next call. False at the end.
bool reader_next(struct reader *reader, struct block *block);
// After the last block: counts those whose checksums held, but whose contents made no sense.
void reader_reject(struct reader *reader, struct reader_damage rejected);
void reader_damage_add(struct reader_damage *sum, struct reader_damage more);
// Starts another pass over the same blocks, even if the file has grown. False for a pipe.
bool reader_rewind(struct reader *reader);

struct reader_status reader_status(const struct reader *reader);
// Whole sentences, once reader_next has returned false. NULL after the last.
const char *reader_warning(const struct reader *reader, size_t index);
