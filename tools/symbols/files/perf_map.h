// Names generated code from perf-PID.map files, whose lines read `START SIZE name` in hexadecimal.
#pragma once

#include "tools/symbols/files/search.h"

// Returns the name, which is empty for a malformed line.
struct text perf_map_parse(const char *line, uint64_t *start, uint64_t *size);

// Each process's own map, read on first use. A zeroed set is empty.
struct perf_maps {
    struct map by_pid;
    uint64_t latest_ns; // A map that was written after this real time is another process's.
};

// NULL where no entry holds the call, and where entries disagree because the address was reused.
const char *perf_maps_find_call(struct perf_maps *maps, struct search *search,
                                struct catalog_frame frame);
void perf_maps_free(struct perf_maps *maps);
