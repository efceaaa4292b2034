// Writes a trace to a file that only its owner can read, or to a pipe, a socket or a device.
//
// Nothing is buffered, so the trace is readable up to its last block whatever happens next. After
// a failed write the writer writes no more: a trace with a hole must not look finished.
//
// Two open-file-description locks tell readers how far a regular file is. Byte 0 is locked until
// the trace is finished, and byte 1 while watched processes live.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "runtime/shared/base/buffer.h"
#include "runtime/shared/wire/format.h"
#include "tools/trace/failure.h"

enum overwriting { MAY_OVERWRITE, NEVER_OVERWRITE };

struct writer;

// Proves that `path` can be written, but leaves an existing file as it is. NULL on failure, with
// errno set to EEXIST where NEVER_OVERWRITE meets a file that is not empty.
struct writer *writer_open(const char *path, enum overwriting overwriting, struct failure *failure);
// Takes the place of an existing file. Call it before the first block.
void writer_commit(struct writer *writer);
// Takes over a descriptor, and writes a trace from its header on. It is committed.
struct writer *writer_adopt(int descriptor, const char *name);
// Closes the trace, and removes what was never committed. False if any write has failed.
bool writer_close(struct writer *writer, struct failure *failure);

// Empties a regular file, for another trace from its header on.
void writer_restart(struct writer *writer);
// The same, but where the file system allows, the old trace stays until writer_replace. Whenever
// the caller is killed, the file then has one of the two.
void writer_restart_aside(struct writer *writer);
void writer_replace(struct writer *writer);
void writer_put(struct writer *writer, const struct block *block);
// The same for a `struct writer *context`, as a callback.
void writer_sink(void *context, const struct block *block);
// For bytes that are in the stored form already.
void writer_put_packed(struct writer *writer, struct text packed);
// Tells readers that the end is near, and worth waiting for.
void writer_mark_finishing(struct writer *writer);

bool writer_is_file(const struct writer *writer);
int writer_descriptor(const struct writer *writer);
// The errno of the write that failed, or 0.
int writer_error(const struct writer *writer);
uint64_t writer_size(const struct writer *writer);
// What a regular file may still take: its file system's last 5% or GiB, whichever is less, stays
// free.
uint64_t writer_disk_room(const struct writer *writer);
// A new descriptor that reads the trace, or -1 where it is in no regular file.
int writer_reopen(const struct writer *writer);
