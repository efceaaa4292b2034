// The heap part: live blocks, and what each call stack allocated, from malloc and from pools.
//
//     struct heap *heap = model_attach(model, &heap_part);
//
// The window limits what is counted as allocated or freed; peaks and leaks also take in the older
// blocks that are live in it. The thread and zone filters select blocks by their allocation. In
// light mode every figure is an estimate.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "tools/model/heap/summary.h"
#include "tools/model/model.h"

extern const struct model_part heap_part;

struct heap;

// For a report that only looks blocks up: none is selected, which saves most of the work. Only
// before the first event.
void heap_skip_totals(struct heap *heap);

// One block, as observers and look-ups see it.
struct heap_block {
    struct model_process *process;
    uint64_t address, size;
    uint64_t time;            // Of its allocation.
    uint64_t estimated_bytes; // What it stands for: its size, but for light mode.
    double estimated_count;   // Likewise 1.
    uint32_t stack;
    bool in_pool;  // Announced through the API, not taken from malloc.
    bool selected; // Passed the pid, thread and zone filters when it was allocated.
};

enum heap_change {
    HEAP_ALLOCATED,
    HEAP_FREED,
    HEAP_RESTORED, // A realloc failed, which takes back the block's HEAP_FREED.
};

// Runs at model->now, also before the window, with near-ties already put in order. Blocks that
// come from a checkpoint, or go with their process, are not announced.
typedef void heap_observer(void *context, enum heap_change change, const struct heap_block *block);
void heap_observe(struct heap *heap, heap_observer *observer, void *context);

// Finds the live malloc block that holds `address`. It costs about 100 look-ups at most.
bool heap_find_block(struct heap *heap, const struct model_process *process, uint64_t address,
                     struct heap_block *block);
// Has the flag observer called, with HEAP_FREED, when the block that starts at `address` is freed.
// Flags survive a checkpoint.
void heap_flag_block(struct heap *heap, const struct model_process *process, uint64_t address);
void heap_observe_flagged(struct heap *heap, heap_observer *observer, void *context);

// Selected live bytes from malloc, just now and cheaply. NULL is for all processes.
uint64_t heap_live_bytes(const struct heap *heap, const struct model_process *process);

// A process's selected blocks from malloc, just now. See struct heap_process.
struct heap_usage {
    uint64_t live, padded, apart, footprint;
};
struct heap_usage heap_usage(const struct model_process *process);
// What a block of this size takes in the allocator.
uint64_t heap_padded_size(enum allocator_kind allocator, uint64_t size);

struct heap_extent {
    uint64_t address, size;
    uint32_t stack;
    bool lies_apart;
};
typedef ARRAY(struct heap_extent) heap_extents;
// All of a process's live blocks from malloc, by address. The caller frees the array.
heap_extents heap_list_blocks(const struct model_process *process);
// Whether this thread is in a realloc, whose block is in no list meanwhile.
bool heap_is_resizing(const struct model_thread *thread);

// The figures up to model->now, where what is still live counts as leaked. It may be called at any
// time, and takes time in proportion to sites and live blocks. Free it with heap_summary_destroy.
struct heap_summary *heap_summarize(struct heap *heap);
// The same for the last time, which saves copying the figures of the processes that have ended.
struct heap_summary *heap_conclude(struct heap *heap);
