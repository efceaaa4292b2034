// The hooks of condition waits, each of which ends one hold of its mutex and begins another.
//
// The thread's state is given back for the length of the wait, which can be long, can be cancelled,
// and can outlast a recording or begin before one.
#include "interpose/mutex.h"
#include "interpose/real.h"

ALWAYS_INLINE void note(uint32_t control, enum event_type type, pthread_mutex_t *mutex,
                        struct caller caller)
{
    struct thread_state *thread = thread_enter(control);
    if (!thread)
        return;
    uint32_t stack = recorder_stack(thread, caller);
    recorder_emit(thread, &(struct event){.type = type, .fields = {stack, (uintptr_t)mutex}});
    thread_leave(thread);
}

// False if the real call is going to fail at once, with the mutex as it was.
static bool begin_wait(pthread_mutex_t *mutex, bool is_valid, struct caller caller)
{
    uint32_t control = session_control();
    if (!is_valid || (control & CONTROL_ANY_LOCKS && !mutex_will_unlock(mutex)))
        return false;
    if (control & CONTROL_LOCKS)
        note(control, EVENT_CONDITION_WAIT, mutex, caller);
    else if (control & CONTROL_LIGHT_LOCKS && mutex_has_sleepers(mutex))
        locks_note_blame(mutex, 0, caller);
    return true;
}

struct open_wait {
    struct _pthread_cleanup_buffer cleanup;
    pthread_mutex_t *mutex;
    struct caller caller;
};

// What glibc's own wait uses. pthread_cleanup_push would need libgcc_s, or be left behind by
// longjmp. NOLINTBEGIN(bugprone-reserved-identifier)
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *buffer, void (*run)(void *),
                           void *context);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *buffer, int should_run);
// NOLINTEND(bugprone-reserved-identifier)

// A cancelled wait, too, takes the mutex again, before the program's cleanup handlers run.
static void note_wake(void *context)
{
    const struct open_wait *wait = context;
    uint32_t control = session_control();
    if (control & CONTROL_LOCKS)
        note(control, EVENT_CONDITION_WAKE, wait->mutex, wait->caller);
}

static void end_wait(struct open_wait *wait, int error)
{
    _pthread_cleanup_pop(&wait->cleanup, !error || error == ETIMEDOUT || error == EOWNERDEAD);
}

#define RETURN_WAIT(call, lock, is_valid, to_errno)                                 \
    struct open_wait wait = {.mutex = (pthread_mutex_t *)(lock), .caller = CALLER}; \
    if (!begin_wait(wait.mutex, is_valid, wait.caller))                             \
        return call;                                                                \
    _pthread_cleanup_push(&wait.cleanup, note_wake, &wait);                         \
    int result = call;                                                              \
    end_wait(&wait, to_errno(result));                                              \
    return result

// A call must reach the version that its program was linked with, because the two versions take
// different structures. preload/libholdup.map declares them.
#if defined(__x86_64__)
__asm__(".symver pthread_cond_wait, pthread_cond_wait@@@GLIBC_2.3.2");
__asm__(".symver pthread_cond_timedwait, pthread_cond_timedwait@@@GLIBC_2.3.2");
__asm__(".symver old_pthread_cond_wait, pthread_cond_wait@GLIBC_2.2.5, remove");
__asm__(".symver old_pthread_cond_timedwait, pthread_cond_timedwait@GLIBC_2.2.5, remove");

int old_pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    RETURN_WAIT(real.old_pthread_cond_wait(condition, mutex), mutex, true, );
}

int old_pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                               const struct timespec *deadline)
{
    RETURN_WAIT(real.old_pthread_cond_timedwait(condition, mutex, deadline), mutex,
                deadline_is_valid(CLOCK_REALTIME, deadline), );
}
#endif

int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    RETURN_WAIT(real.pthread_cond_wait(condition, mutex), mutex, true, );
}

int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                           const struct timespec *deadline)
{
    RETURN_WAIT(real.pthread_cond_timedwait(condition, mutex, deadline), mutex,
                deadline_is_valid(CLOCK_REALTIME, deadline), );
}

int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                           const struct timespec *deadline)
{
    RETURN_WAIT(real.pthread_cond_clockwait(condition, mutex, clock, deadline), mutex,
                deadline_is_valid(clock, deadline), );
}

int cnd_wait(cnd_t *condition, mtx_t *mutex)
{
    RETURN_WAIT(real.cnd_wait(condition, mutex), mutex, true, errno_of_c11);
}

int cnd_timedwait(cnd_t *condition, mtx_t *mutex, const struct timespec *deadline)
{
    RETURN_WAIT(real.cnd_timedwait(condition, mutex, deadline), mutex,
                deadline_is_valid(CLOCK_REALTIME, deadline), errno_of_c11);
}
