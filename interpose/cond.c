// The hooks of conditions. A wait also ends one hold of its mutex, and begins another.
#include "interpose/mutex.h"
#include "interpose/real.h"
#include "runtime/waits.h"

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

struct open_wait {
    struct _pthread_cleanup_buffer cleanup;
    const void *condition;
    pthread_mutex_t *mutex;
    struct caller caller;
    int error;
};

// False if the real call is going to fail at once, with the mutex as it was.
static bool begin_wait(const struct open_wait *wait, unsigned flags, bool is_valid)
{
    uint32_t control = session_control();
    if (!is_valid ||
        (control & (CONTROL_ANY_LOCKS | CONTROL_WAITS) && !mutex_will_unlock(wait->mutex)))
        return false;
    if (control & CONTROL_LOCKS)
        note(control, EVENT_CONDITION_WAIT, wait->mutex, wait->caller);
    else if (control & CONTROL_LIGHT_LOCKS && mutex_has_sleepers(wait->mutex))
        locks_note_blame(wait->mutex, 0, wait->caller);
    if (control & CONTROL_WAITS)
        waits_note_begin(control, wait->condition, WAIT_KIND_CONDITION | flags,
                         (uintptr_t)wait->mutex, wait->caller);
    return true;
}

// A cancelled wait, too, takes the mutex again, before the program's cleanup handlers run.
static void end_wait(void *context)
{
    const struct open_wait *wait = context;
    uint32_t control = session_control();
    bool has_mutex = !wait->error || wait->error == ETIMEDOUT || wait->error == EOWNERDEAD ||
                     wait->error == ECANCELED;
    waits_note_end(wait->condition, wait->error);
    if (control & CONTROL_LOCKS && has_mutex)
        note(control, EVENT_CONDITION_WAKE, wait->mutex, wait->caller);
}

#define RETURN_WAIT(call, flags, is_valid, to_errno)            \
    struct open_wait wait = {.condition = condition,            \
                             .mutex = (pthread_mutex_t *)mutex, \
                             .caller = CALLER,                  \
                             .error = ECANCELED};               \
    if (!begin_wait(&wait, flags, is_valid))                    \
        return call;                                            \
    _pthread_cleanup_push(&wait.cleanup, end_wait, &wait);      \
    int result = call;                                          \
    wait.error = to_errno(result);                              \
    _pthread_cleanup_pop(&wait.cleanup, true);                  \
    return result

// glibc counts a condition's sleepers, those of other processes too, in a word whose place depends
// on its version. It is the one whose lowest bit marks a shared condition.
static COLD unsigned find_sleepers_word(void)
{
    pthread_condattr_t attributes;
    union {
        pthread_cond_t condition;
        uint32_t words[sizeof(pthread_cond_t) / sizeof(uint32_t)];
    } sample;
    pthread_condattr_init(&attributes);
    pthread_condattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_cond_init(&sample.condition, &attributes);
    unsigned word = 1;
    while (word < COUNT_OF(sample.words) - 1 && !sample.words[word])
        word++;
    return word;
}

ALWAYS_INLINE void note_signal(const void *condition, uint32_t count, struct caller caller)
{
    enum { FLAG_BITS = 3 };
    static _Atomic unsigned sleepers_word;
    if (!(session_control() & CONTROL_WAITS))
        return;
    unsigned word = atomic_load_explicit(&sleepers_word, memory_order_relaxed);
    if (UNLIKELY(!word))
        sleepers_word = word = find_sleepers_word();
    uint32_t sleepers = __atomic_load_n((const uint32_t *)condition + word, __ATOMIC_RELAXED);
    if (waits_wake_matters(condition, sleepers >> FLAG_BITS))
        waits_note_wake(condition, WAIT_KIND_CONDITION, count, caller);
}

// A call must reach the version that its program was linked with, because the two versions take
// different structures. preload/libholdup.map declares them.
#if defined(__x86_64__)
__asm__(".symver pthread_cond_wait, pthread_cond_wait@@@GLIBC_2.3.2");
__asm__(".symver pthread_cond_timedwait, pthread_cond_timedwait@@@GLIBC_2.3.2");
__asm__(".symver pthread_cond_signal, pthread_cond_signal@@@GLIBC_2.3.2");
__asm__(".symver pthread_cond_broadcast, pthread_cond_broadcast@@@GLIBC_2.3.2");
__asm__(".symver old_pthread_cond_wait, pthread_cond_wait@GLIBC_2.2.5, remove");
__asm__(".symver old_pthread_cond_timedwait, pthread_cond_timedwait@GLIBC_2.2.5, remove");

int old_pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    RETURN_WAIT(real.old_pthread_cond_wait(condition, mutex), 0, true, );
}

int old_pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                               const struct timespec *deadline)
{
    RETURN_WAIT(real.old_pthread_cond_timedwait(condition, mutex, deadline), WAIT_TIMED,
                deadline_is_valid(CLOCK_REALTIME, deadline), );
}
#endif

int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    RETURN_WAIT(real.pthread_cond_wait(condition, mutex), 0, true, );
}

int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                           const struct timespec *deadline)
{
    RETURN_WAIT(real.pthread_cond_timedwait(condition, mutex, deadline), WAIT_TIMED,
                deadline_is_valid(CLOCK_REALTIME, deadline), );
}

int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                           const struct timespec *deadline)
{
    RETURN_WAIT(real.pthread_cond_clockwait(condition, mutex, clock, deadline), WAIT_TIMED,
                deadline_is_valid(clock, deadline), );
}

int cnd_wait(cnd_t *condition, mtx_t *mutex)
{
    RETURN_WAIT(real.cnd_wait(condition, mutex), 0, true, errno_of_c11);
}

int cnd_timedwait(cnd_t *condition, mtx_t *mutex, const struct timespec *deadline)
{
    RETURN_WAIT(real.cnd_timedwait(condition, mutex, deadline), WAIT_TIMED,
                deadline_is_valid(CLOCK_REALTIME, deadline), errno_of_c11);
}

int pthread_cond_signal(pthread_cond_t *condition)
{
    note_signal(condition, 1, CALLER);
    return real.pthread_cond_signal(condition);
}

int pthread_cond_broadcast(pthread_cond_t *condition)
{
    note_signal(condition, UINT32_MAX, CALLER);
    return real.pthread_cond_broadcast(condition);
}

int cnd_signal(cnd_t *condition)
{
    note_signal(condition, 1, CALLER);
    return real.cnd_signal(condition);
}

int cnd_broadcast(cnd_t *condition)
{
    note_signal(condition, UINT32_MAX, CALLER);
    return real.cnd_broadcast(condition);
}
