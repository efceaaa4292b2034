// Names generated code from perf-PID.map files, whose lines read `START SIZE name` in hexadecimal.
#pragma once

#include "tools/symbols/names/pool.h"
#include "tools/symbols/ranges.h"

#define PERF_MAP_DIRECTORY "/tmp"

// Adds the map of a process, if it was last written between these times of the real-time clock:
// pids are used again, and nobody removes the maps.
void perf_map_read(struct ranges *code, struct name_pool *pool, const char *directory, uint32_t pid,
                   uint64_t from_ns, uint64_t to_ns);
// Whether the process has a map in PERF_MAP_DIRECTORY, or is still there to write one.
bool perf_map_may_exist(uint32_t pid);
// NULL where no entry holds the call, and where entries disagree because the address was reused.
const char *perf_map_find_call(struct ranges *code, uint64_t return_address);
