// Records waits on objects that have no holds, and the wakes that end them. Safe in a hook.
//
// The thread's state is given back for the length of a wait, which can be long, can be cancelled,
// and can outlast a recording.
#pragma once

#include <pthread.h>

#include "runtime/locks.h"

// What glibc's own waits use. pthread_cleanup_push would need libgcc_s, or be left behind by
// longjmp. NOLINTBEGIN(bugprone-reserved-identifier)
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *buffer, void (*run)(void *),
                           void *context);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *buffer, int should_run);
// NOLINTEND(bugprone-reserved-identifier)

// `detail` and `partner` are those of EVENT_WAIT.
void waits_note_begin(uint32_t control, const void *object, unsigned detail, uintptr_t partner,
                      struct caller caller);
void waits_note_end(const void *object, int error);
// For _pthread_cleanup_push.
void waits_note_cancelled(void *object);

// The first wake after the thread's own wait counts even if nobody sleeps: it marks a lock.
ALWAYS_INLINE bool waits_wake_matters(const void *object, bool has_sleepers)
{
    return UNLIKELY(has_sleepers) || UNLIKELY(this_thread.last_awaited == (uintptr_t)object);
}

// Before the real call, after which the object may be gone.
void waits_note_wake(const void *object, unsigned detail, uint32_t count, struct caller caller);
