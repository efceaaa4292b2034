// The resident part: each process's resident size and jemalloc's figures over time, and what they
// say together with the heap and the mappings. Attaching it attaches those two.
#pragma once

#include "tools/model/heap/summary.h"
#include "tools/model/model.h"

extern const struct model_part resident_part;

// Where a census has found the anonymous pages, the live blocks claim their part of the
// allocator's, and the rest of those is free. Without one, as in an old trace, the pages are shared
// out: first to the live heap, and then to each claim in turn, up to the most that it could be.
struct resident_sample {
    uint64_t time_ns;
    uint64_t resident_bytes; // Without holdup's own; the sum of the next five.
    uint64_t heap_bytes, overhead_bytes, mapping_bytes, file_bytes, other_bytes;
    uint64_t padding_bytes, free_bytes;      // These make up the overhead,
    uint64_t stack_bytes, unexplained_bytes; // and these the other bytes.
    uint64_t global_bytes;                   // Of the files: their variables that were written.
    uint64_t unknown_heap_bytes; // Of the unexplained: the allocator's, where blocks are unknown.
    bool has_census;
    uint64_t live_bytes;      // Of the heap, resident or not.
    uint64_t untouched_bytes; // At least this much of it is not resident.
    bool has_allocator_figures;
    // jemalloc's. Where it could not be asked they are worked out, all but `active`, which is 0.
    uint64_t allocated, active, allocator_resident, retained;
};

struct resident_history {
    uint64_t peak_bytes, peak_time; // Of all the collector's samples, which are more than these.
    struct resident_sample peak;
    uint64_t minor_faults, user_ns, system_ns; // In the window.
    uint64_t arenas;                           // glibc's, with its first.
    size_t count;
    struct resident_sample samples[TIMELINE_SAMPLES];
};

// Fills in the samples of the summary's timeline at which the process ran. False where its resident
// size is unknown, or where a thread or zone filter hides a part of its heap.
bool resident_explain(const struct model *model, const struct heap_summary *summary,
                      const struct model_process *process, struct resident_history *history);

// Of a process that runs, just now.
struct resident_sample resident_now(const struct model *model, const struct model_process *process);

// Of all selected processes, with the pages that they share counted once.
struct resident_total {
    uint64_t peak_bytes, current_bytes;
    const struct model_process *largest; // By its peak; NULL where none was sampled.
};
struct resident_total resident_total(const struct model *model);

// By how much the anonymous resident memory of all selected processes rose between two times.
double resident_rise(const struct model *model, uint64_t from, uint64_t to);

// What an EVENT_RESIDENT says of the program itself, without holdup's pages.
static inline uint64_t resident_event_bytes(const struct event *event)
{
    uint64_t all = event->resident.anonymous + event->resident.file + event->resident.shared;
    return all - LESSER(all, event->resident.recorder + event->resident.recorder_anonymous);
}
