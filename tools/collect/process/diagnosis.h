// Says why little or nothing of a program is recorded, and what to do about it.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "runtime/shared/base/map.h"
#include "tools/collect/notices.h"

// A zeroed one is ready, once `notices` is set.
struct diagnosis {
    struct notices *notices;
    bool is_attached;
    struct map inspected; // Executables, so that each is read once.
};

enum verdict {
    VERDICT_NO_REASON,
    VERDICT_EXPLAINED, // In a notice.
    VERDICT_LOADER,    // No reason either, but ldd runs it only to look at a program.
};

void diagnosis_free(struct diagnosis *diagnosis);

// For a program that has loaded the library: looks for a heap that the hooks cannot see.
void diagnose_watched(struct diagnosis *diagnosis, pid_t entry, const char *executable);
// For a program whose malloc comes before the library's.
void diagnose_unhooked(struct diagnosis *diagnosis, const char *executable);
// For a program that was started as `path` and has not loaded the library. `entry` may be 0.
enum verdict diagnose_unwatched(struct diagnosis *diagnosis, pid_t entry, const char *path,
                                bool environment_cleared);
