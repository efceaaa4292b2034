// Replays events in order and keeps what reports ask about. It does no I/O, so reports, the flight
// recorder and the live view all use it.
//
// The core tracks processes, threads, modules and losses. Everything else is a part (heap, locks,
// zones and so on) that is attached on demand and subscribes to its events. Memory grows with what
// is live and with distinct stacks, never with the number of events.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "runtime/shared/base/array.h"
#include "runtime/shared/base/buffer.h"
#include "runtime/shared/base/map.h"
#include "runtime/shared/wire/event.h"
#include "runtime/shared/wire/format.h"
#include "tools/trace/catalog.h"

// Numbers the parts, and tags their checkpoint records, so these values are part of the format.
enum part_id {
    PART_CORE,
    PART_HEAP,
    PART_LOCKS,
    PART_ZONES,
    PART_FRAMES,
    PART_MAPPINGS,
    PART_RESIDENT,
    PART_PLOTS,
    PART_MESSAGES,
    PART_SAMPLES,
    PART_GPU,
    PART_FIBERS,
    PART_SYSTEM,
    PART_THREADS = 14,
    PART_HOLDINGS = 15,
    PART_LEAKS = 16,
    PART_LIMIT = 24,
};

enum { MODEL_SLICE = 8, MODEL_SLICES_AHEAD = 3 };
enum { MODEL_ENDED_THREADS = 4096, MODEL_ENDED_PROCESSES = 1024 };

// State follows every event; only what passes the filter is counted.
struct model_filter {
    uint64_t from, to;  // The window; `to` is UINT64_MAX for none. Later events are not applied.
    uint32_t pid;       // 0 for all.
    const char *thread; // A tid or a thread's name; NULL for all.
    const char *zone;   // A zone's name; NULL for all. Needs the zones part.
    // Optional: the model_thread_key of threads that pass `thread` whatever their name just now.
    const struct map *named_threads;
    bool hides_arguments; // Of the commands, which may hold passwords.
};

struct model_process {
    uint32_t id, pid, parent_pid;
    struct model_process *parent; // NULL for a root.
    enum process_origin origin;
    enum process_ending ending;
    unsigned status;
    bool ended;
    bool selected;
    bool started;          // Its PROCESS_START is known, and with it the pid.
    bool history_is_whole; // Seen from its exec on, with nothing lost.
    uint64_t start_time, end_time;
    struct text command; // Arguments, each ended by a NUL.
    uint32_t executable; // A name.
    enum allocator_kind allocator;
    uint64_t thread_count; // All that it has had, forgotten ones too.
    uint64_t dropped_events;
    void *parts[PART_LIMIT]; // Each part's own.
};

// The latest event of a thread that had a stack. The parts keep it.
struct model_sighting {
    uint64_t time;
    uint32_t stack;
    enum event_type type;
};

struct model_thread {
    struct model_process *process;
    uint32_t tid;
    const char *name; // NULL where unknown.
    uint64_t start_time, end_time;
    bool ended;
    bool selected; // Passes the pid and thread filters.
    bool in_zone;  // Passes the zone filter just now; the zones part keeps it.
    uint32_t zone; // The innermost open zone's location, or 0; the zones part keeps it.
    // Running totals, unfiltered, kept by the heap and locks parts. A hold or a zone takes their
    // difference between its ends. In light mode the first two are estimates.
    uint64_t allocations, allocated_bytes, wait_ns;
    struct model_sighting last_seen;
    void *parts[PART_LIMIT];
};

struct model;

typedef void model_handler(void *state, struct model_thread *thread, const struct event *event);

// Every function but `create` and `destroy` is optional.
struct model_part {
    enum part_id id;
    // Subscribes to events, and attaches the parts that this one needs.
    void *(*create)(struct model *model);
    void (*destroy)(void *state);
    // Only to warm the cache: sees MODEL_SLICE events, MODEL_SLICES_AHEAD calls before their turn.
    // Only one part may have it.
    void (*prefetch)(void *state, const struct event *events);
    // Before the first event at or after the window's start, where that is not 0.
    void (*open_window)(void *state);
    // The process is gone. Its threads are still in place, and none of its events will follow.
    void (*end_process)(void *state, struct model_process *process);
    // The core is about to free this thread, or the model: drop every pointer to it. Of the threads
    // that have ended, only the last MODEL_ENDED_THREADS are kept.
    void (*forget_thread)(void *state, struct model_thread *thread);
    // The core is about to free this process, or the model: free the part's own in it, and clear
    // that pointer. A process stays for as long as any part has one.
    void (*forget_process)(void *state, struct model_process *process);
    // No more events: close what is still open at model->now.
    void (*finish)(void *state);
    // A checkpoint: `save` calls model_save_record any number of times, and `load` gets each
    // record back, in order, before any event. Checkpoint plus tail equals a full replay.
    void (*save)(void *state);
    void (*load)(void *state, struct cursor *record);
};

// Parts and reports read these; only the core writes them.
struct model {
    const struct catalog *catalog;
    struct recording_info info;
    struct model_filter filter;
    uint64_t now;             // Never decreases.
    uint64_t checkpoint_time; // Events before it are known only by their totals; 0 for none.
    bool in_window;
    uint64_t events;         // In the window and of the selected threads.
    uint64_t dropped_events; // Up to the window's end, since a loss spoils the state after it.
    uint64_t gaps;           // See model_mark_gap.
    // Process 0, which stands for the recording, and the placeholder threads are in neither list.
    ARRAY(struct model_process *) processes;
    ARRAY(struct model_thread *) threads;
    ARRAY(char *) notices;
    struct map unseen_programs; // From a name to the bits of its `enum unseen_part`.
    struct model_core *core;
};

// A NULL filter passes everything. Its strings must stay in place.
struct model *model_create(const struct catalog *catalog, const struct recording_info *info,
                           const struct model_filter *filter);
void model_destroy(struct model *model);

// For a model that runs without end. Of the processes that have ended it keeps the last
// MODEL_ENDED_PROCESSES or up to twice as many, and those with plots, fibers, GPU spans or
// application info. Totals lose nothing. Only before the first event.
void model_forget_old_processes(struct model *model);

// Returns the part's state, creating it on the first call. Only before the first event.
void *model_attach(struct model *model, const struct model_part *part);
// NULL where it is not attached.
void *model_part(const struct model *model, enum part_id id);
// Handlers of one type run in the order of subscription, after the core's own. An event of the
// collector's comes with a placeholder thread, whose tid is 0.
void model_subscribe(struct model *model, enum event_type type, model_handler *handler,
                     void *state);
// For events that tell of an earlier time: the handler also gets those after the window's end.
void model_subscribe_late(struct model *model, enum event_type type, model_handler *handler,
                          void *state);
// Events after this time change nothing.
uint64_t model_last_wanted_time(const struct model *model);

void model_apply(struct model *model, const struct event *events, size_t count);
// Moves `now` on to the end of a block, within the window.
void model_advance(struct model *model, uint64_t time);
// Events are missing here, because the file is damaged or a ring has wrapped with no checkpoint.
// Parts see it as an EVENT_LOST of process 0, with a count of 0.
void model_mark_gap(struct model *model);
void model_finish(struct model *model);

// Both create what they do not find.
struct model_process *model_process(struct model *model, uint32_t id);
// Its first argument without the folder. A server may have put a title there, with paths in it.
const char *model_process_title(const struct model_process *process);
struct model_thread *model_thread(struct model *model, uint32_t process, uint32_t tid);
// NULL where it is not known.
struct model_thread *model_find_thread(const struct model *model, uint32_t process, uint32_t tid);
// Finds the module that holds a variable or code. False where none does.
bool model_locate(const struct model_process *process, uint64_t address, uint32_t *module,
                  uint64_t *offset);

// Emits the state of the core and of all attached parts, as any number of BLOCK_CHECKPOINT.
void model_save(struct model *model, void (*emit)(void *, const struct block *), void *context);
// For a part's `save`. A record stays far below MAX_BLOCK_BYTES.
void model_save_record(struct model *model, const struct buffer *record);
// Takes a BLOCK_CHECKPOINT. False if it is malformed or comes after an event. An edge of the window
// that lies before the checkpoint, but for a start at 0, is moved to it.
bool model_load(struct model *model, const struct block *block);
// For a part's `load`: whether totals that are not kept by process or thread pass the filter.
bool model_checkpoint_counts(const struct model *model);
// For a part's `load`: reads the id of a definition, and gives 0 for one that the catalog lacks.
uint32_t model_load_id(const struct model *model, struct cursor *record, enum field_kind kind);

// The same in every replay of a trace. The start tells apart the threads that have had one tid.
static inline uint64_t model_thread_key(const struct model_thread *thread)
{
    return hash_combine(hash_word(map_pair_key(thread->process->id, thread->tid)),
                        thread->start_time);
}

// For an event whose first field is its stack.
static inline void model_sight(struct model_thread *thread, const struct event *event)
{
    thread->last_seen =
        (struct model_sighting){event->time, (uint32_t)event->fields[0], event->type};
}

// Whether what this thread does now passes every filter.
static inline bool model_counts(const struct model *model, const struct model_thread *thread)
{
    return model->in_window && thread->selected && thread->in_zone;
}
