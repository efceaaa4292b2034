// What the files of the model's core share. Not for parts or reports. Calls run one way:
// checkpoint.c and model.c -> events.c -> threads.c -> processes.c.
#pragma once

#include "runtime/shared/base/map.h"
#include "tools/model/model.h"

enum { THREAD_CACHE_SIZE = 64 };

struct subscription {
    model_handler *handler;
    void *state;
    bool late;
};

struct mapped_module {
    uint64_t start, end, bias;
    uint32_t module;
};

// The public member comes first, so a pointer to it is a pointer to the whole.
struct core_process {
    struct model_process public;
    ARRAY(struct mapped_module) modules; // By address, without overlaps.
    struct core_thread *first_thread;
    bool called_exit;
    bool pinned;     // A part may point to it for good.
    uint64_t closed; // Its place among those whose end the parts have been told of, or 0.
};

struct core_thread {
    struct model_thread public;
    struct core_thread *previous, *next; // In its process.
    size_t index;                        // In the model's list.
    bool named_by_api;
    struct core_thread **retired; // Its place in the queue of those that will be forgotten.
};

struct model_core {
    struct {
        uint64_t key;
        struct model_thread *thread;
    } thread_cache[THREAD_CACHE_SIZE];
    ARRAY(struct subscription) subscriptions[UINT8_MAX + 1];
    bool has_late_subscriptions;
    bool history_has_hole; // For the processes that are yet to be seen, too.
    bool has_applied_events, finished;

    const struct model_part *parts[PART_LIMIT];
    void *states[PART_LIMIT];
    enum part_id attached[PART_LIMIT]; // Each after those that it needs.
    size_t attached_count;
    const struct model_part *prefetcher;

    struct core_process recording;
    uint64_t closed_processes;
    bool forgets_processes;
    struct map processes; // By id.
    struct map threads;   // By process and tid.
    struct core_thread *retired[MODEL_ENDED_THREADS];
    size_t next_retired;

    struct checkpoint_writer *writer; // Only during model_save.
};

// Runs the hook of every attached part that has it.
#define CALL_PARTS(model, hook, ...)                                                    \
    for (size_t i_ = 0; i_ < (model)->core->attached_count; i_++) {                     \
        enum part_id id_ = (model)->core->attached[i_];                                 \
        if ((model)->core->parts[id_]->hook)                                            \
            (model)->core->parts[id_]->hook((model)->core->states[id_], ##__VA_ARGS__); \
    }

static inline struct core_process *core_process(const struct model_process *process)
{
    return (struct core_process *)process;
}

static inline struct core_thread *core_thread(const struct model_thread *thread)
{
    return (struct core_thread *)thread;
}

// events.c
model_handler core_apply;
void core_add_notice(struct model *model, struct text text);

void core_add_unseen(struct model *model, uint32_t program, uint64_t parts);
void process_describe(struct model *model, struct model_process *process, uint32_t pid,
                      uint32_t parent, struct text command);
// Ends the process for the parts, after the handlers of its PROCESS_END.
void process_close(struct model *model, struct model_process *process);

// processes.c
void processes_destroy(struct model *model);
void process_free(struct model_process *process);
void process_map_module(struct model_process *process, struct mapped_module module);

// threads.c
void threads_destroy(struct model *model);
void threads_forget(struct model *model, struct core_process *process);
void thread_select(const struct model *model, struct model_thread *thread);
void thread_rename(const struct model *model, struct model_thread *thread, struct text name,
                   bool by_api);
void thread_end(struct model *model, struct model_thread *thread, uint64_t time);
// Leaves the tid free for another thread.
void thread_unlist(struct model *model, struct model_thread *thread);
