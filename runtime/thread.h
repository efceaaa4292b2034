// What a thread needs in order to record, and how it gets it. Safe in a hook.
//
// A thread takes its state out of thread-local storage for the length of a hook. A signal handler
// that interrupts the hook finds none there, and borrows one from the pool; so does a thread that
// calls a hook after its destructors. States go from thread to thread with their streams and ids.
#pragma once

#include <pthread.h>

#include "runtime/id_table.h"
#include "runtime/unwind/memo.h"
#include "runtime/writer.h"

struct thread_state {
    uint64_t stamp; // The gate's serial and the control word, when it last looked.
    struct thread_state *_Atomic *home; // Where leaving puts it: its thread's slot, or the pool's.
    struct writer writer;
    bool use_counter, use_libunwind;
    bool has_chores; // For allocator_poll.
    struct memos memos;
    uint32_t index;    // In the pool.
    uint32_t capacity; // In frames.
    uint32_t defined_depth;
    uintptr_t *defined_frames; // Of the stream's last stack definition, outermost first.
    uint64_t *scratch;         // Room for a stack.
    uint64_t owned_pages[32];  // Hashes of those that were announced last.
    struct python_room *python_room;
    struct walker walker;
    uint64_t defined_modules[STREAM_MODULE_LIMIT / 64];
    struct id_table ids;
};

// Far below the room that glibc keeps for a library that is loaded late.
struct thread_locals {
    struct thread_state *_Atomic state;
    struct thread_state *own;
    bool in_allocator; // Allocator calls from here are the allocator's own business.
    bool is_silent;    // Calls from here are holdup's own.
    bool is_forking;   // From holdup's first fork handler to its last.
    bool in_python_allocator;
    bool has_ended, awaits_destructor;
    uint16_t python_stacks; // How many it has taken.
    uint32_t python_name;   // A hash of the one that was recorded.
    uint32_t tid;
    uint32_t heap_owner;     // The jemalloc arena that the program has chosen, plus one; or 0.
    uintptr_t last_lock;     // Set by each hooked attempt on a lock, and cleared by each unlock.
    uintptr_t last_awaited;  // What its last wait was on, until it wakes that itself.
    uintptr_t semaphores[8]; // Some of those that it has taken, and not posted since.
    uintptr_t last_block;    // The last that a hook saw allocated; inverted, not to hide a leak.
    // Light mode:
    uint64_t until_sample, until_sample_after_last;
    uintptr_t last_sample;
    uint64_t random;
    uint8_t next_acquisition; // The slot to give up next; see acquisitions.h.
    uintptr_t read_locks[4];  // Some of the rwlocks that it holds as a reader.
};

HIDDEN extern _Thread_local struct thread_locals this_thread;

// Before the first recording; not in a hook.
bool threads_start(void);
// While nothing is recorded. False if a thread is still inside a hook that writes to this region.
bool threads_let_go_of(const void *region);
// Abandons the parent's states. Returns the child's pid if the C library knows it, else 0.
uint32_t threads_restart_in_child(void);
bool thread_announce_fork(struct session *session, uint32_t parent);
// A program may call no hook before it crashes or hangs, and has been recorded all the same.
void thread_announce_program(void);
// The kernel's id of a thread, without a system call; 0 if it has ended.
uint32_t thread_tid(pthread_t thread);

// Sets the destructor that gives the state back, where that had to wait because it allocates.
void thread_set_destructor(void);

// For a thread that takes a lock and may never record: sets its tid, and has its end recorded, so
// that a lock which it leaves behind can be told.
void thread_introduce(void);

struct thread_state *thread_enter_slowly(void);
// Forgets all ids, so that stacks, names and locations are defined again.
void thread_forget_definitions(struct thread_state *thread);

// NULL unless the thread's own state is at hand and up to date.
ALWAYS_INLINE struct thread_state *thread_try_enter(uint32_t control)
{
    struct thread_state *thread = atomic_load_explicit(&this_thread.state, memory_order_relaxed);
    if (UNLIKELY(!thread))
        return NULL;
    atomic_store_explicit(&this_thread.state, NULL, memory_order_relaxed);
    // In this order, a fork in a signal handler either finds the hook begun or changes the stamp.
    atomic_signal_fence(memory_order_seq_cst);
    if (LIKELY(thread->stamp ==
               (atomic_load_explicit(&gate.serial, memory_order_relaxed) | control)))
        return thread;
    atomic_store_explicit(thread->home, thread, memory_order_release);
    return NULL;
}

// `control` is from session_control, and has CONTROL_RECORDING. NULL if nothing can be recorded.
ALWAYS_INLINE struct thread_state *thread_enter(uint32_t control)
{
    struct thread_state *thread = thread_try_enter(control);
    return LIKELY(thread) ? thread : thread_enter_slowly();
}

ALWAYS_INLINE void thread_leave(struct thread_state *thread)
{
    atomic_store_explicit(thread->home, thread, memory_order_release);
}

// Nothing that this thread does is recorded until thread_unsilence gets the returned value.
struct silence {
    struct thread_state *state;
    bool was_silent;
};

static inline struct silence thread_silence(void)
{
    struct silence before = {.was_silent = this_thread.is_silent};
    this_thread.is_silent = true;
    before.state = atomic_exchange(&this_thread.state, NULL);
    return before;
}

static inline void thread_unsilence(struct silence before)
{
    this_thread.state = before.state;
    this_thread.is_silent = before.was_silent;
}
