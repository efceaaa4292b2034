// Notes what only /proc knows about a watched process: its resident size and its threads' names.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "runtime/shared/base/map.h"
#include "runtime/shared/drain/drain.h"
#include "tools/collect/session.h"
#include "tools/model/model.h"

struct sampler {
    uint32_t process;
    pid_t entry;
    bool nested;
    uint64_t start, next_resident, next_names;
    uint64_t next_census, last_names, last_thread_start;
    bool census_is_stale;
    uint64_t region_start, region_end;
    uint64_t last_resident[3];
    uint64_t region_bytes;
    struct map names; // From a tid to the hash of the name that was noted.
};

// Forgets what was noted. The sampler must be zeroed, or have been started before.
void sampler_start(struct sampler *sampler, uint32_t process, pid_t entry, bool nested);
void sampler_free(struct sampler *sampler);

// May be called during a sweep.
void sampler_thread_started(struct sampler *sampler, uint32_t tid);
// Takes the samples that are due. They are frequent in a young process, and rare in an old one.
// `mapped` has the process's mappings.
void sampler_tick(struct sampler *sampler, struct drain *drain, const struct session *session,
                  const struct model_process *mapped, uint64_t now);
