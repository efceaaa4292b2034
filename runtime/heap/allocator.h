// Which allocator serves this process, and the chores that have to call it.
#pragma once

#include "runtime/modules.h"
#include "runtime/thread.h"

struct allocator {
    enum allocator_kind kind;
    struct code_range code;
    _Atomic uint32_t emptyings; // Of arenas, after which their pages are announced anew.
    int (*mallctl)(const char *, void *, size_t *, void *, size_t);
};

HIDDEN extern struct allocator allocator;

// Before the first recording.
void allocator_identify(void);
void allocator_do_chores(struct thread_state *thread, struct caller caller);

// Does what has to call the allocator. Only just after an outermost allocation, where one more
// allocation is as safe as that one.
ALWAYS_INLINE void allocator_poll(struct thread_state *thread, struct caller caller)
{
    const struct session *session = thread->writer.session;
    if (UNLIKELY(thread->has_chores) &&
        UNLIKELY(this_thread.awaits_destructor || this_thread.heap_owner ||
                 atomic_load_explicit(&session->statistics.polled_round, memory_order_relaxed) !=
                     atomic_load_explicit(&session->region.header->statistics_round,
                                          memory_order_relaxed)))
        allocator_do_chores(thread, caller);
}
