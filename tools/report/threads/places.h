// Says in a few words where threads ran or slept, such as "fsync under write_journal < commit".
#pragma once

#include "tools/model/threads/activity.h"
#include "tools/report/stack.h"

enum time_kind { TIME_CPU, TIME_RUN_QUEUE, TIME_OFF_CPU, TIME_KINDS };

static inline uint64_t time_of(const struct time_spent *time, enum time_kind kind)
{
    return kind == TIME_CPU         ? time->cpu_ns
           : kind == TIME_RUN_QUEUE ? time->run_queue_ns
                                    : time->off_cpu_ns;
}

struct leading_place {
    char *text; // NULL where no stack is known. The caller frees it.
    uint64_t time_ns;
    struct activity_place place; // The heaviest of those that the text stands for.
};

// The innermost function that has most of one kind of time.
struct leading_place activity_leader(struct analysis *analysis, const struct activity *activity,
                                     enum time_kind kind);
// The caller frees it.
char *place_text(struct analysis *analysis, struct activity_place place);
// The index of the innermost frame that is not the C library's or the kernel's; else the count.
size_t stack_first_own(const struct symbol_stack *stack);
// The frame inside that one: of the C library's, the one that the program's author knows.
size_t stack_first_telling(const struct symbol_stack *stack);
const char *sleep_kind_name(enum sleep_kind kind);
