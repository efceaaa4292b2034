// A source notes what can be learnt of a watched process from outside. It is a file and a row.
#pragma once

#include "tools/collect/clock.h"
#include "tools/collect/process/procfs.h"
#include "tools/collect/setting.h"
#include "tools/model/model.h"

#define SOURCE_TABLE(SOURCE) \
    SOURCE(quota)            \
    SOURCE(threads)          \
    SOURCE(resident)         \
    SOURCE(shared_files)     \
    SOURCE(thread_names)

#define SOURCE_NUMBER(name) SOURCE_##name,
enum { SOURCE_TABLE(SOURCE_NUMBER) SOURCE_COUNT };

// What the sources keep for a whole recording.
struct sources {
    bool are_open;
    void *shared[SOURCE_COUNT];
    uint64_t due[SOURCE_COUNT];
};

// One program image in one recording.
struct watched {
    const struct collect_setting *setting;
    const struct sources *sources;
    const struct model_process *model; // Its id, pid, origin, modules and mappings.
    pid_t entry, own_pid;
    bool nested; // Its threads know themselves by other numbers than their entries.
    uint64_t start;
    void *states[SOURCE_COUNT];
    uint64_t due[SOURCE_COUNT];
};

// Every function is optional.
struct source {
    size_t state_size; // For each process. It begins zeroed.
    // Before the process goes on from its handshake or its fork.
    void (*start)(void *state, const struct watched *watched);
    // Sees what the drain's sink does, in the middle of a sweep.
    void (*observe)(void *state, const struct watched *watched, const struct event *event);
    // Returns the wanted pause, to which the limit below may add.
    uint64_t (*poll)(void *state, const struct watched *watched, uint64_t now);
    unsigned rest_factor; // A pause is at least this many times the processor time of its poll.
    void (*stop)(void *state, const struct watched *watched);

    // For work that spans the processes. The other two are called only if this returns a state.
    void *(*open)(const struct collect_setting *setting);
    uint64_t (*poll_all)(void *shared, uint64_t now); // Returns a pause, which is kept closely.
    void (*close)(void *shared);
};

#define SOURCE_DECLARE(name) extern const struct source name##_source;
SOURCE_TABLE(SOURCE_DECLARE)

void sources_open(struct sources *sources, const struct collect_setting *setting);
// Returns when it is next due.
uint64_t sources_poll_all(struct sources *sources, uint64_t now);
// Once every process has been stopped.
void sources_close(struct sources *sources);

// All but the first do nothing unless the sources have been started.
void sources_start(struct watched *watched);
void sources_observe(struct watched *watched, const struct event *event);
void sources_poll(struct watched *watched, uint64_t now);
void sources_stop(struct watched *watched);
