// Programs that have been started and have not said hello yet.
//
// The recording waits for them, since a parent may exit first. One that never calls is diagnosed.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "runtime/shared/base/array.h"
#include "tools/collect/process/diagnosis.h"

enum { SPAWNS_REMEMBERED = 1024 };

struct spawn {
    pid_t pid;                // 0 where it cannot be told.
    uint32_t process, thread; // Of the caller; 0 for the collector.
    bool replaces_caller;     // An exec, as opposed to a new child.
    bool environment_cleared;
    bool seen_dead;
    uint64_t start, next_check;
    char *path;
};

// A zeroed one is ready, once `diagnosis` and `session` are set.
struct spawns {
    struct diagnosis *diagnosis;
    const char *session;
    ARRAY(struct spawn) pending;
    // A child may say hello, and even end, before its parent has announced it.
    pid_t greeted[SPAWNS_REMEMBERED];
    size_t greeted_count;
};

void spawns_free(struct spawns *spawns);

// These two may be called during a sweep.
void spawns_expect(struct spawns *spawns, struct spawn spawn, struct text path);
void spawns_take_back(struct spawns *spawns, uint32_t process, uint32_t thread);

void spawns_greeted(struct spawns *spawns, pid_t pid);
bool spawns_expects(const struct spawns *spawns, pid_t pid);
// For an image that is gone: whether it had become a program that never said hello. One that
// was killed may not have had the time.
bool spawns_settle_exec(struct spawns *spawns, uint32_t process, bool was_killed);
// Gives up on those that will not call. Returns an image that has become one of them, or 0; call
// it again until then. Sweep between two ticks.
uint32_t spawns_tick(struct spawns *spawns, uint64_t now);
