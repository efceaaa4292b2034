// Chooses between the names in a trace and those in this machine's files, and notes what the user
// should know about the choice.
#pragma once

#include "tools/symbols/files/perf_map.h"
#include "tools/symbols/stored.h"

// Zero it, and set the catalog and the search.
struct sources {
    const struct catalog *catalog;
    struct search search;
    struct stored_names stored;
    struct map binaries; // By module.
    struct perf_maps perf_maps;
    source_chain found;
    ARRAY(const char *) warnings;
    struct map warned;
};

// Lasts until the next call.
const source_chain *sources_frame(struct sources *sources, uint64_t id);
// NULL but for an interpreted frame.
const char *sources_qualified_name(struct sources *sources, struct catalog_frame frame);

const char *sources_variable(struct sources *sources, uint64_t module, uint64_t offset,
                             uint64_t *within);
void sources_free(struct sources *sources);
