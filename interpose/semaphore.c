// The hooks of POSIX semaphores. They read glibc's, which holds its value and then its sleepers,
// those of other processes too.
#include <errno.h>

#include "interpose/real.h"
#include "runtime/python/parking.h"
#include "runtime/waits.h"

enum semaphore_form { FORM_WAIT, FORM_TIMED, FORM_CLOCK };
enum semaphore_word { SEMAPHORE_VALUE, SEMAPHORE_SLEEPERS };

struct request {
    enum semaphore_form form;
    clockid_t clock;
    const struct timespec *deadline;
};

ALWAYS_INLINE uint32_t semaphore_word(const sem_t *semaphore, enum semaphore_word word)
{
    return __atomic_load_n((const uint32_t *)(const void *)semaphore + word, __ATOMIC_RELAXED);
}

// Whether its poster had taken it tells a semaphore that is a lock from one that is a signal.
ALWAYS_INLINE uintptr_t *taken_slot(const sem_t *semaphore)
{
    return &this_thread.semaphores[hash_top((uintptr_t)semaphore, 61)];
}

ALWAYS_INLINE int note_taken(const sem_t *semaphore, int result)
{
    if (LIKELY(result == 0))
        *taken_slot(semaphore) = (uintptr_t)semaphore;
    return result;
}

static int call_real(sem_t *semaphore, const struct request *request)
{
    return note_taken(semaphore,
                      request->form == FORM_WAIT ? real.sem_wait(semaphore)
                      : request->form == FORM_TIMED
                          ? real.sem_timedwait(semaphore, request->deadline)
                          : real.sem_clockwait(semaphore, request->clock, request->deadline));
}

static NOINLINE int block(sem_t *semaphore, const struct request *request, struct caller caller)
{
    struct _pthread_cleanup_buffer cleanup;
    // A signal handler that posts to its own thread's wait is no holder.
    if (*taken_slot(semaphore) == (uintptr_t)semaphore)
        *taken_slot(semaphore) = 0;
    void *object = (void *)parking_begin(semaphore, caller);
    waits_note_begin(session_peek(), object,
                     WAIT_KIND_SEMAPHORE | (request->form == FORM_WAIT ? 0 : WAIT_TIMED), 0,
                     caller);
    _pthread_cleanup_push(&cleanup, waits_note_cancelled, object);
    int result = call_real(semaphore, request);
    _pthread_cleanup_pop(&cleanup, false);
    parking_end(semaphore);
    waits_note_end(object, result ? errno : 0);
    return result;
}

// Acts on a pending cancellation first, as sem_wait does even where it need not sleep.
ALWAYS_INLINE bool try_first(sem_t *semaphore)
{
    int error = errno;
    pthread_testcancel();
    if (LIKELY(note_taken(semaphore, real.sem_trywait(semaphore)) == 0))
        return true;
    errno = error;
    return false;
}

int sem_wait(sem_t *semaphore)
{
    static const struct request request = {.form = FORM_WAIT};
    if (!(session_control() & CONTROL_WAITS))
        return real.sem_wait(semaphore);
    if (LIKELY(semaphore_word(semaphore, SEMAPHORE_VALUE)) && try_first(semaphore))
        return 0;
    return block(semaphore, &request, CALLER);
}

int sem_trywait(sem_t *semaphore)
{
    session_control();
    return note_taken(semaphore, real.sem_trywait(semaphore));
}

// A try would hide an invalid deadline, so a wait is missed if it loses a race for the last unit.
ALWAYS_INLINE int wait_until(sem_t *semaphore, struct request request, struct caller caller)
{
    if (!(session_control() & CONTROL_WAITS))
        return call_real(semaphore, &request);
    return semaphore_word(semaphore, SEMAPHORE_VALUE) ? call_real(semaphore, &request)
                                                      : block(semaphore, &request, caller);
}

int sem_timedwait(sem_t *semaphore, const struct timespec *deadline)
{
    return wait_until(semaphore, (struct request){FORM_TIMED, CLOCK_REALTIME, deadline}, CALLER);
}

int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *deadline)
{
    return wait_until(semaphore, (struct request){FORM_CLOCK, clock, deadline}, CALLER);
}

int sem_post(sem_t *semaphore)
{
    bool was_taken = *taken_slot(semaphore) == (uintptr_t)semaphore;
    if (was_taken)
        *taken_slot(semaphore) = 0;
    if (session_control() & CONTROL_WAITS &&
        UNLIKELY(semaphore_word(semaphore, SEMAPHORE_SLEEPERS)))
        waits_note_wake(parking_object(semaphore),
                        WAIT_KIND_SEMAPHORE | (was_taken ? WAKE_BY_HOLDER : 0), 1, CALLER);
    return real.sem_post(semaphore);
}

int sem_init(sem_t *semaphore, int is_shared, unsigned value)
{
    uint32_t control = session_control();
    if (control & CONTROL_WAITS && *lock_seen(semaphore))
        RECORD_EVENT(control, .type = EVENT_LOCK_RESET, .detail = LOCK_RESET_SEMAPHORE,
                     .lock_reset = {(uintptr_t)semaphore});
    return real.sem_init(semaphore, is_shared, value);
}
