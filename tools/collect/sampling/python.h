// Reads the Python frames of another process's threads, and their names.
#pragma once

#include "runtime/shared/base/array.h"
#include "tools/collect/sampling/unwind.h"
#include "tools/text/units.h"

// A zeroed one is empty.
struct interpreted_stack {
    ARRAY(struct interpreted_frame {
        uint32_t id;
        uint64_t anchor; // Lies in the native frame that runs it.
    })
    frames; // Innermost first.
    uint64_t read_at;
};

// Zero it, and set the first member.
struct python_thread {
    pid_t own_tid;
    uint64_t state; // Its PyThreadState, or 0.
    uint64_t name_hash, name_read_at;
    struct interpreted_stack running; // As at the last look that found it running.
};

// Works out whether a thread with this native stack runs Python, and with which state.
void python_find_thread(struct space *space, const struct backtrace *backtrace,
                        struct python_thread *thread);

// Replaces the frames with those that the thread has now.
void python_read_stack(struct space *space, struct python_thread *thread,
                       struct interpreted_stack *stack);

// A sample has a copy of the native stack only, and Python's frames have changed by the time that
// it is read. Those of a recent look stand in: they are as fair a draw from where the thread runs.
static inline const struct interpreted_stack *python_stack_near(const struct python_thread *thread,
                                                                uint64_t time)
{
    return thread->state && time < thread->running.read_at + SECOND ? &thread->running : NULL;
}

void python_free(struct space *space);
