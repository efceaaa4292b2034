// What a program says once and that stays true, such as the name of a lock. Each fact is recorded
// when it is stated, and again when a recording begins, which may be much later.
#pragma once

#include "runtime/api/entry.h"

// The event that it becomes says what its members mean. One type has one fact about each subject.
struct fact {
    enum event_type type;
    uint64_t subject;
    struct text name, unit;
    uint64_t numbers[3];
};

// A GPU context's numbers.
enum { FACT_GPU_PERIOD_BITS, FACT_GPU_TIME, FACT_GPU_CLOCK_NS };

// Copies the texts. Where memory is short, the fact is recorded but not kept.
void facts_state(const struct fact *fact);
// The same, unless there is a fact about this subject already.
void facts_state_once(const struct fact *fact);
void facts_forget(enum event_type type, uint64_t subject);
// States the fact about another subject instead, if there is one.
void facts_move(enum event_type type, uint64_t subject, uint64_t new_subject);
// For later recordings: the context's clock read `gpu_time` at `clock_ns`.
void facts_calibrate(uint64_t context, uint64_t gpu_time, uint64_t clock_ns);
