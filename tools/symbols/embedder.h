// Makes the BLOCK_SYMBOLS of a recording, so that its trace needs no binaries.
//
// A thread of its own names frames as their definitions arrive, and leaves little to wait for when
// the program ends. It takes no signals and never uses the network.
// One thread calls these functions.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "runtime/shared/wire/format.h"

typedef void embedder_sink(void *context, const struct block *block);

struct embedder;

// Call it before the program starts: a file without a build id is trusted only if it is older.
struct embedder *embedder_create(void);
void embedder_destroy(struct embedder *embedder);

// In a forked child that goes on with the embedder. The child may have closed every descriptor.
void embedder_after_fork(struct embedder *embedder);

// Copies a BLOCK_DEFINITIONS and returns at once.
void embedder_add_definitions(struct embedder *embedder, const struct block *block);
// Where a process has a module, for the case that its path no longer leads to it.
void embedder_add_mapping(struct embedder *embedder, uint32_t module, pid_t entry, uint64_t start);

// A process's own perf map as it is now, or -1 while it has none. Does not close the descriptor.
void embedder_copy_map(struct embedder *embedder, uint32_t pid, uint64_t start_ticks,
                       int descriptor);
// Generated code was replaced there, so no map that is read later can be trusted to name it.
void embedder_leave_nameless(struct embedder *embedder, uint32_t pid, uint64_t return_address);

// Emits the names that are ready, without waiting: call it at each flush, so that a trace that is
// cut off has names too. `*position` counts what one trace has been given, and starts at 0.
void embedder_emit_ready(struct embedder *embedder, size_t *position, embedder_sink *emit,
                         void *context);
// Waits for all names and emits the rest, with those of generated code. Call it before a trace's
// BLOCK_END. The embedder can go on to serve other traces.
void embedder_emit_rest(struct embedder *embedder, size_t *position, embedder_sink *emit,
                        void *context);
