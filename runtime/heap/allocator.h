// Which allocator serves this process, and its own figures.
#pragma once

#include "runtime/modules.h"
#include "runtime/thread.h"

struct allocator {
    enum allocator_kind kind;
    struct code_range code;
    int (*mallctl)(const char *, void *, size_t *, void *, size_t);
};

HIDDEN extern struct allocator allocator;

// Before the first recording.
void allocator_identify(void);
void allocator_record_statistics(struct thread_state *thread);

// Only just after an outermost allocation, where another call into the allocator is as safe.
ALWAYS_INLINE void allocator_poll(struct thread_state *thread)
{
    if (UNLIKELY(allocator.mallctl) && thread->writer.session &&
        UNLIKELY(
            atomic_load_explicit(&thread->writer.session->statistics_round, memory_order_relaxed) !=
            atomic_load_explicit(&thread->writer.session->region.header->statistics_round,
                                 memory_order_relaxed)))
        allocator_record_statistics(thread);
}
