// The hooks of joins and barriers, where a thread waits for others to get somewhere.
#include "interpose/joinable.h"
#include "interpose/mutex.h"
#include "interpose/real.h"
#include "runtime/waits.h"

// A thread that has ended has no tid, and is not waited for.
#define RETURN_JOIN(call, thread, flags, to_errno)                               \
    uint32_t control = session_control();                                        \
    uint32_t tid = control & CONTROL_WAITS && (thread) ? thread_tid(thread) : 0; \
    if (!tid)                                                                    \
        return joinable_note_release(thread, call);                              \
    struct _pthread_cleanup_buffer cleanup;                                      \
    waits_note_begin(control, NULL, WAIT_KIND_JOIN | (flags), tid, CALLER);      \
    _pthread_cleanup_push(&cleanup, waits_note_cancelled, NULL);                 \
    int result = call;                                                           \
    _pthread_cleanup_pop(&cleanup, false);                                       \
    waits_note_end(NULL, to_errno(result));                                      \
    return joinable_note_release(thread, result)

int pthread_join(pthread_t thread, void **value)
{
    RETURN_JOIN(real.pthread_join(thread, value), thread, 0, );
}

int pthread_timedjoin_np(pthread_t thread, void **value, const struct timespec *deadline)
{
    RETURN_JOIN(real.pthread_timedjoin_np(thread, value, deadline), thread, WAIT_TIMED, );
}

int pthread_clockjoin_np(pthread_t thread, void **value, clockid_t clock,
                         const struct timespec *deadline)
{
    RETURN_JOIN(real.pthread_clockjoin_np(thread, value, clock, deadline), thread, WAIT_TIMED, );
}

int thrd_join(thrd_t thread, int *value)
{
    RETURN_JOIN(real.thrd_join(thread, value), thread, 0, errno_of_c11);
}

// The last to arrive is the waker, which the model tells from the order of the waits.
int pthread_barrier_wait(pthread_barrier_t *barrier)
{
    uint32_t control = session_control();
    if (!(control & CONTROL_WAITS))
        return real.pthread_barrier_wait(barrier);
    waits_note_begin(control, barrier, WAIT_KIND_BARRIER, 0, CALLER);
    int result = real.pthread_barrier_wait(barrier);
    waits_note_end(barrier, 0);
    return result;
}
