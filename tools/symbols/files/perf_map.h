// Names generated code from perf-PID.map files, whose lines read `START SIZE name` in hexadecimal.
#pragma once

#include "runtime/shared/base/array.h"
#include "runtime/shared/base/buffer.h"
#include "tools/symbols/files/search.h"

// Returns the name, which is empty for a malformed line.
struct text perf_map_parse(const char *line, uint64_t *start, uint64_t *size);

// The maps that a collector has read in the processes' own /tmp, which may be gone by the time that
// they are needed. The oldest give way. A zeroed list is empty.
typedef ARRAY(struct perf_map_copy {
    uint32_t pid;
    uint64_t start_ticks; // 0 once two processes have had the pid: frames do not tell them apart.
    struct buffer text;
}) perf_map_copies;

// Replaces the process's copy with the file's contents; with nothing for a descriptor of -1.
void perf_map_copies_put(perf_map_copies *copies, uint32_t pid, uint64_t start_ticks,
                         int descriptor);
void perf_map_copies_free(perf_map_copies *copies);

// Each process's own map, read on first use. A zeroed set is empty.
struct perf_maps {
    struct map by_pid;
    const perf_map_copies *copies; // May be NULL. These come in the place of /tmp.
    uint64_t latest_ns; // A map that was written after this real time is another process's.
};

// NULL where no entry holds the call, and where entries disagree because the address was reused.
const char *perf_maps_find_call(struct perf_maps *maps, struct search *search,
                                struct catalog_frame frame);
void perf_maps_free(struct perf_maps *maps);
