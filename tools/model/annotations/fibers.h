// Fibers: their names and groups, and what each did while it ran. A run counts if its thread
// passes the filters, with the part that lies in the window.
//
// Allocations and waits come from the threads' running totals, as they do for zones.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "runtime/shared/base/map.h"
#include "tools/model/model.h"
#include "tools/model/zones/zones.h"

enum { FIBERS_KEPT_AFTER_END = 1024, FIBER_MAX_NAME_BYTES = 1024 };

// Checkpoints hold this as words: only append.
struct fiber_totals {
    uint64_t runs, running_ns, longest_run_ns;
    uint64_t migrations; // Runs on another thread than the one before.
    uint64_t zones;
    struct zone_costs costs;
};

struct fiber {
    struct model_process *process;
    uint64_t id;
    uint64_t serial; // Orders fibers by their first event.
    char *name;      // NULL where it has none.
    int64_t group;
    bool has_group;
    uint32_t last_tid;
    struct fiber_totals totals;

    struct model_thread *thread; // NULL unless it runs.
    uint64_t run_start;
    struct zone_costs costs_at_run_start;
    bool run_migrated;
    bool run_in_zone; // The zone of the filter has been open during this run.
};

typedef ARRAY(struct fiber *) fiber_list;

struct fibers {
    struct model *model;
    struct map living;
    fiber_list ended; // At least the FIBERS_KEPT_AFTER_END that ran longest.
    uint64_t others;  // The rest of those that ended, and their sum.
    struct fiber_totals others_totals;
    uint64_t last_serial;
};

// model_attach returns a struct fibers.
extern const struct model_part fibers_part;

// Living and ended ones, by serial. The caller frees the list.
fiber_list fibers_list(const struct fibers *fibers);
// NULL for a fiber that has no name, or has ended.
const char *fibers_name(const struct fibers *fibers, const struct model_process *process,
                        uint64_t id);
