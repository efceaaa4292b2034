// The symbols that Sysprof puts into a capture as files: its own table, and the kernel's.
#pragma once

#include "tools/model/keyed.h"
#include "tools/report/sysprof/capture.h"
#include "tools/symbols/names/pool.h"
#include "tools/symbols/ranges.h"

// One that is zeroed, but for its pool, is empty.
struct bundle {
    struct name_pool *pool;
    struct buffer table, kallsyms; // As they are stored: packed with gzip, or not.
    KEYED(struct ranges) by_pid;
    struct ranges kernel;
};

void bundle_add_chunk(struct bundle *bundle, const SysprofCaptureFileChunk *chunk);
// After the last chunk.
void bundle_parse(struct bundle *bundle);
// NULL where the capture has no name.
const char *bundle_name(struct bundle *bundle, uint32_t pid, uint64_t address, bool in_kernel);
void bundle_free(struct bundle *bundle);
