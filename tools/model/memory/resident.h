// The resident part: each process's resident size and jemalloc's figures over time, and what they
// say together with the heap and the mappings. Attaching it attaches those two.
#pragma once

#include "tools/model/heap/summary.h"
#include "tools/model/model.h"

extern const struct model_part resident_part;

// Nothing tells which pages are resident, so the anonymous ones are shared out: first to the live
// heap, and then to each claim in turn, up to the most that it could have touched.
struct resident_sample {
    uint64_t time_ns;
    uint64_t resident_bytes; // Without holdup's own; the sum of the next five.
    uint64_t heap_bytes, overhead_bytes, mapping_bytes, file_bytes, other_bytes;
    uint64_t live_bytes;      // Of the heap, resident or not.
    uint64_t untouched_bytes; // At least this much of it is not resident.
    bool has_allocator_figures;
    // jemalloc's. Where it could not be asked they are worked out, all but `active`, which is 0.
    uint64_t allocated, active, allocator_resident, retained;
};

struct resident_history {
    uint64_t peak_bytes, peak_time; // Of all the collector's samples, which are more than these.
    size_t count;
    struct resident_sample samples[TIMELINE_SAMPLES];
};

// Fills in the samples of the summary's timeline at which the process ran. False where its resident
// size is unknown, or where a thread or zone filter hides a part of its heap.
bool resident_explain(const struct model *model, const struct heap_summary *summary,
                      const struct model_process *process, struct resident_history *history);

// As last sampled, without holdup's own; 0 where unknown.
uint64_t resident_latest_bytes(const struct model_process *process);

// By how much the anonymous resident memory of all selected processes rose between two times.
double resident_rise(const struct model *model, uint64_t from, uint64_t to);

// What an EVENT_RESIDENT says of the program itself, without the pages of the shared region.
static inline uint64_t resident_event_bytes(const struct event *event)
{
    uint64_t all = event->resident.anonymous + event->resident.file + event->resident.shared;
    return all - LESSER(all, event->resident.recorder);
}
