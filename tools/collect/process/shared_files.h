// Which file a shared mapping is of. A hook may not ask, so the collector reads it from /proc.
#pragma once

#include "runtime/shared/base/array.h"
#include "runtime/shared/drain/drain.h"
#include "tools/collect/process/procfs.h"

// A zeroed one is ready.
struct shared_files {
    ARRAY(struct procfs_map) maps; // Those of one process, as of `read_at`.
    uint64_t read_at, rests_until;
};

// For an EVENT_MAP that is being swept: notes its EVENT_MAP_FILE, if the mapping is still there.
void shared_files_identify(struct shared_files *files, pid_t entry, struct drain *drain,
                           const struct event *map);
