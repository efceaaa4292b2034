// Empties a shared region into blocks of the trace format, for the collector and for holdup_start.
//
// The drain trusts nothing in the region: it copies, validates, and reports what is wrong as loss.
// One thread uses a drain; only drain_wait and drain_ring may be called from others.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "runtime/shared/wire/event.h"
#include "runtime/shared/wire/format.h"

enum { DRAIN_DEFAULT_REGION_BYTES = 64 << 20, DRAIN_MIN_REGION_BYTES = 1 << 20 };
enum { DRAIN_MAX_REGION_BYTES = 256 << 20 };

enum unwinder_kind { UNWINDER_FAST, UNWINDER_LIBUNWIND };

struct drain_settings {
    enum recording_mode mode;
    unsigned recorded; // recorded_set
    uint64_t sample_bytes;
    unsigned max_depth;
    enum unwinder_kind unwinder;
    bool follow_forks;
    bool checks_leaks;    // Processes wait in exit.
    bool standby;         // Record nothing until drain_resume.
    bool monotonic_clock; // Do not use the CPU's counter, even where the kernel does.
    size_t block_bytes;   // Emit a block once it is this large; 0 for the default.
};

struct drain_sink {
    void *context;
    // BLOCK_DEFINITIONS and BLOCK_EVENTS, in file order. The bytes last until it returns.
    void (*block)(void *context, const struct block *block);
    // A forked child has appeared, before any of its events. `pid` is as the child sees it. It
    // waits a moment for this to return, so it is normally still alive. The sink notes its
    // PROCESS_START, and later calls drain_end_process.
    void (*forked)(void *context, uint32_t process, uint32_t parent, uint32_t pid);
    // Optional: a copy of each EXIT, SPAWN, THREAD_START, ALLOCATOR and SNAPSHOT_REQUEST, and of
    // each change of mappings.
    void (*observed)(void *context, const struct event *event);
    // Optional, both or neither. The first comes before each sweep, and is true if the second may
    // now answer otherwise. That names a return address in generated code, or gives NULL.
    bool (*refresh_code)(void *context);
    const char *(*name_code)(void *context, uint32_t process, uint32_t pid, uint64_t address);
};

// Counts since the start or the last drain_resume, cheap enough to keep while recording.
struct drain_totals {
    uint64_t events, dropped;
    uint64_t allocations, allocated_bytes, frees; // Of samples, in light mode.
    uint64_t acquisitions, waits, wait_ns;        // Waits that have ended.
    uint64_t zones;
    enum loss_cause last_loss;
};

struct drain;

// Lays out `region`, which must be zeroed and page-aligned. Watched threads take the death of the
// calling thread for the collector's, so that thread also destroys the drain, and locks no robust
// mutex meanwhile.
struct drain *drain_create(void *region, size_t size, const struct drain_settings *settings,
                           const struct drain_sink *sink);
// Watched processes only pass calls through from here on. Emits nothing.
void drain_destroy(struct drain *drain);
// To move a drain into a forked copy of its process: disown it, fork, and adopt it in the child.
void drain_disown(struct drain *drain);
void drain_adopt(struct drain *drain);

const struct recording_info *drain_info(const struct drain *drain);
const struct drain_totals *drain_totals(const struct drain *drain);

// Takes what has been committed, and returns how many events that was. It may emit a block. Call
// it at least every 100 ms, also in standby: threads that see no sweep for a second stop waiting.
uint64_t drain_sweep(struct drain *drain);
// Sweeps, and emits everything up to now, even as a block without events.
void drain_flush(struct drain *drain);
// Sleeps until a watched thread asks for a sweep (a fork, or a pool that is filling up), or until
// drain_ring. False if the time ran out.
bool drain_wait(struct drain *drain, unsigned timeout_ms);
void drain_ring(struct drain *drain);

// Numbers a new program image, for its welcome.
uint32_t drain_reserve_process(struct drain *drain);
// Sweeps a dead image's last events, notes its PROCESS_END and takes back its chunks.
void drain_end_process(struct drain *drain, uint32_t process, enum process_ending ending,
                       unsigned status);
// Whether a fork began within the last two seconds whose child has not appeared yet.
bool drain_expects_fork(const struct drain *drain);
// Sweeps. If the process has just forked, goes on for a moment until the child has appeared.
void drain_await_child_of(struct drain *drain, uint32_t process);

// Adds an event of the collector's own. Its time is that of the last sweep, and it comes before
// whatever later sweeps take.
void drain_note(struct drain *drain, const struct event *event);
// The id for a NAME field of a note.
uint32_t drain_name(struct drain *drain, struct text name);
// The same for other kinds. Every module with one build id is the first that had it.
uint32_t drain_module(struct drain *drain, struct text path, struct text build_id);
uint32_t drain_frame(struct drain *drain, uint32_t module, uint64_t offset, uint32_t pid);
uint32_t drain_generated_frame(struct drain *drain, uint32_t process, uint32_t pid,
                               uint64_t address);
// With the function's qualified name, its plain one, and its file.
uint32_t drain_interpreted_frame(struct drain *drain, const struct text names[3], uint32_t line,
                                 bool enters_with);
// From frames, outermost first.
uint32_t drain_stack(struct drain *drain, const uint32_t *frames, size_t count);
// Like drain_note, for an event without text that has a CLOCK_MONOTONIC time of its own. It takes
// its place among the others in the sweep that reaches that time, or else in the next one.
void drain_schedule(struct drain *drain, uint64_t clock_ns, const struct event *event);

// For a recording without end: past about this many stacks, new stacks and names are merged.
void drain_limit_definitions(struct drain *drain, size_t stacks);
bool drain_has_merged(const struct drain *drain);
// The process that, on exit, waits until the drain is destroyed or names another; or 0.
void drain_await_exit_of(struct drain *drain, uint32_t process);
// Emits again every definition that has been emitted so far, to begin another trace.
void drain_repeat_definitions(struct drain *drain, void (*emit)(void *, const struct block *),
                              void *context);

// Stops the recording and flushes. Notes are discarded until drain_resume.
void drain_pause(struct drain *drain);
// Begins a new recording at time 0, with a new drain_info. Ids of definitions carry on. The caller
// notes a PROCESS_START with ORIGIN_LATE for each live image.
void drain_resume(struct drain *drain);
