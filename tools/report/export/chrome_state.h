// What the files of the Chrome export share.
#pragma once

#include "tools/model/threads/threads.h"
#include "tools/report/export/chrome.h"
#include "tools/report/export/chrome_writer.h"

enum { REMEMBERED_HOLDS = 4 };

struct blocking_hold {
    uint64_t address, start, end;
    uint32_t lane;
};

enum owner_kind { OWNER_THREAD, OWNER_FIBER, OWNER_FRAMES, OWNER_GPU, OWNER_STATES };

// Whatever has slices of its own. Names are written last, since they may change.
struct slice_owner {
    enum owner_kind kind;
    struct chrome_place place; // Without a tid where it has only lanes.
    char *name;                // NULL where unknown.
    struct chrome_lanes lanes;
    struct blocking_hold holds[REMEMBERED_HOLDS]; // A thread's latest, for arrows to start from.
    unsigned next_hold;
    struct thread_span state; // Not written yet.
};

struct chrome_export {
    struct analysis *analysis;
    const struct chrome_settings *settings;
    struct chrome_writer writer;
    KEYED(struct slice_owner) owners;
};

// The result moves at the next call.
struct slice_owner *chrome_owner(struct chrome_export *export, enum owner_kind kind, uint32_t pid,
                                 uint64_t id, const char *name);

static inline struct slice_owner *chrome_thread(struct chrome_export *export,
                                                const struct model_thread *thread)
{
    return chrome_owner(export, OWNER_THREAD, thread->process->pid, thread->tid, thread->name);
}

// chrome_locks.c
void chrome_observe_locks(struct chrome_export *export);

// chrome_threads.c
void chrome_observe_threads(struct chrome_export *export);
void chrome_finish_threads(struct chrome_export *export);
