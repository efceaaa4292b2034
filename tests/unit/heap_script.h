// Plays scripted events into a model with the heap, mappings and resident parts.
#pragma once

#include "tools/model/heap/heap.h"

enum { SCRIPT_STACKS = 16, SCRIPT_NAMES = 4 };

struct heap_script {
    struct catalog *catalog;
    struct model *model;
    struct heap *heap;
    struct heap_summary *summary; // After heap_script_finish.
    uint64_t time;                // Of the next event; each takes 100 ns.
    uint32_t process;             // Of the next event.
};

// Exact mode for a `sample_bytes` of 0.
struct heap_script heap_script_create(const struct model_filter *filter, uint64_t sample_bytes);
// The same, with process 1 started.
struct heap_script heap_script_start(enum process_origin origin);
void heap_script_finish(struct heap_script *script);
// Replaces the model with one that is loaded from its checkpoint.
void heap_script_reload(struct heap_script *script, const struct model_filter *filter);
void heap_script_destroy(struct heap_script *script);

void heap_script_play(struct heap_script *script, struct event event);
// Its pid is 100 more than its number, and it becomes the script's process.
void heap_script_spawn(struct heap_script *script, uint32_t process, enum process_origin origin);
// After heap_script_finish; all zeros where there is no such site.
struct heap_site heap_script_site(const struct heap_script *script, uint32_t pool, uint32_t stack);
// Seeded: a number below `limit`.
uint64_t heap_script_random(uint64_t *state, uint64_t limit);

#define HEAP_EVENT(tid, TYPE, flags, ...) \
    ((struct event){                      \
        .thread = (tid), .type = EVENT_##TYPE, .detail = (flags), .fields = {__VA_ARGS__}})
#define PLAY(script, ...) heap_script_play(script, HEAP_EVENT(__VA_ARGS__))
