// Works out which of a process's live blocks can be reached, at its exit or on request, and notes
// that in the trace. The blocks come from a replay of the recording.
//
// A check is long, so a thread does it while the caller goes on sweeping.
#pragma once

#include "tools/collect/recording.h"
#include "tools/model/replay.h"

struct awaited_check {
    uint32_t process, thread;
};

// A zeroed one is ready once it has its setting.
struct leak_checks {
    const struct collect_setting *setting;
    struct catalog *catalog;
    struct replay *replay; // With --leak-check, and during a check on request.
    bool is_busy;
    ARRAY(struct block) backlog; // What came meanwhile.
    ARRAY(struct awaited_check) exits;
};

// At the start and at the end of each recording.
void leak_checks_begin(struct leak_checks *checks);
void leak_checks_end(struct leak_checks *checks);
// For the drain's sink.
void leak_checks_put(struct leak_checks *checks, const struct block *block);
void leak_checks_observe(struct leak_checks *checks, const struct event *event);
// Checks the processes that wait in exit, and lets them go.
void leak_checks_serve_exits(struct leak_checks *checks, struct recording *recording);
bool leak_checks_run(struct leak_checks *checks, struct recording *recording, pid_t pid,
                     struct failure *failure);
