// The numbers behind one answer, by key. A later answer is worked out against them, in another
// process: a profile takes the difference, and /metrics lets no counter fall.
#pragma once

#include <stdio.h>

#include "tools/model/keyed.h"
#include "tools/report/export/pprof_message.h"

struct reading {
    uint64_t key;
    uint64_t values[PPROF_MAX_VALUES];
    bool is_hidden; // Kept only as a baseline.
};

// A zeroed one is empty.
struct readings {
    uint64_t time; // In the trace.
    KEYED(struct reading) list;
};

// Adds one with zeros where the key is new.
struct reading *readings_at(struct readings *readings, uint64_t key);
// Gives zeros where the key is absent.
struct reading readings_get(const struct readings *readings, uint64_t key);
// Both are false on failure.
bool readings_save(const struct readings *readings, int file);
bool readings_load(struct readings *readings, int file);
