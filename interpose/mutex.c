// The hooks of pthread and C11 mutexes. A blocking call tries first, and so learns whether it
// waits.
#include "interpose/mutex.h"

#include "interpose/real.h"

enum { MUTEX_UNUSUAL = MUTEX_ROBUST | MUTEX_INHERITS_PRIORITY | MUTEX_PROTECTS_PRIORITY };

enum mutex_form { FORM_LOCK, FORM_TIMED, FORM_CLOCK, FORM_C11_LOCK, FORM_C11_TIMED };

struct request {
    enum mutex_form form;
    clockid_t clock;
    const struct timespec *deadline;
};

_Static_assert(thrd_success == 0, "a successful try is returned as it is");

static uint32_t mutex_owner(const pthread_mutex_t *mutex)
{
    if (mutex_kind(mutex) & (MUTEX_ROBUST | MUTEX_INHERITS_PRIORITY))
        return mutex_word(mutex) & FUTEX_TID_MASK;
    return (uint32_t)__atomic_load_n(&mutex->__data.__owner, __ATOMIC_RELAXED);
}

bool mutex_is_held_here(const pthread_mutex_t *mutex)
{
    unsigned kind = mutex_kind(mutex);
    if ((kind & (MUTEX_TYPE_MASK | MUTEX_UNUSUAL)) == PTHREAD_MUTEX_ADAPTIVE_NP)
        return true;
    return mutex_owner(mutex) == thread_tid(pthread_self());
}

bool mutex_has_sleepers(const pthread_mutex_t *mutex)
{
    if (mutex_kind(mutex) & (MUTEX_ROBUST | MUTEX_INHERITS_PRIORITY))
        return mutex_word(mutex) & FUTEX_WAITERS;
    return mutex_word(mutex) % (1U << MUTEX_CEILING_SHIFT) > 1;
}

static bool mutex_looks_taken(const pthread_mutex_t *mutex)
{
    unsigned mask = mutex_kind(mutex) & MUTEX_PROTECTS_PRIORITY ? (1U << MUTEX_CEILING_SHIFT) - 1
                                                                : FUTEX_TID_MASK;
    return mutex_word(mutex) & mask && mutex_owner(mutex) != thread_tid(pthread_self());
}

static int call_real(pthread_mutex_t *mutex, const struct request *request)
{
    switch (request->form) {
    case FORM_LOCK:
        return real.pthread_mutex_lock(mutex);
    case FORM_TIMED:
        return real.pthread_mutex_timedlock(mutex, request->deadline);
    case FORM_CLOCK:
        return real.pthread_mutex_clocklock(mutex, request->clock, request->deadline);
    case FORM_C11_LOCK:
        return real.mtx_lock((mtx_t *)mutex);
    default:
        return real.mtx_timedlock((mtx_t *)mutex, request->deadline);
    }
}

static bool is_timed(const struct request *request)
{
    return request->form != FORM_LOCK && request->form != FORM_C11_LOCK;
}

// A failed try can leave a robust mutex locked, and changes priorities for the other unusual kinds.
ALWAYS_INLINE bool may_try_first(const pthread_mutex_t *mutex, const struct request *request)
{
    return LIKELY(!(mutex_kind(mutex) & MUTEX_UNUSUAL)) &&
           (!is_timed(request) || deadline_is_valid(request->clock, request->deadline));
}

static NOINLINE int block(struct lock_call call, const struct request *request, bool was_busy)
{
    pthread_mutex_t *mutex = (pthread_mutex_t *)call.lock;
    if (was_busy || mutex_looks_taken(mutex))
        lock_call_wait(&call, mutex_owner(mutex));
    int result = call_real(mutex, request);
    lock_call_end(&call, request->form >= FORM_C11_LOCK ? errno_of_c11(result)
                         : result == EOWNERDEAD         ? 0
                                                        : result);
    return result;
}

ALWAYS_INLINE int acquire(pthread_mutex_t *mutex, const struct request *request,
                          struct caller caller)
{
    uint32_t control = session_control();
    if (UNLIKELY(!(control & CONTROL_ANY_LOCKS)))
        return call_real(mutex, request);
    locks_note_attempt(control, mutex, caller);
    bool tries = may_try_first(mutex, request), is_exact = control & CONTROL_LOCKS;
    if (!is_exact && tries && real.pthread_mutex_trylock(mutex) == 0)
        return 0;
    if (!is_exact && !tries && !mutex_looks_taken(mutex))
        return call_real(mutex, request);
    struct lock_call call =
        lock_call_begin(control, mutex, is_timed(request) ? LOCK_TIMED : 0, caller);
    if (UNLIKELY(!is_exact || !tries || real.pthread_mutex_trylock(mutex) != 0))
        return block(call, request, tries);
    lock_call_end(&call, 0);
    return 0;
}

static NOINLINE int acquire_plainly(pthread_mutex_t *mutex, uintptr_t pc, uintptr_t sp,
                                    uintptr_t fp)
{
    static const struct request request = {.form = FORM_LOCK};
    return acquire(mutex, &request, (struct caller){pc, sp, fp});
}

static NOINLINE int acquire_otherwise(pthread_mutex_t *mutex, struct request request,
                                      struct caller caller)
{
    return acquire(mutex, &request, caller);
}

// Exact mode's common case, with none of the choices of `acquire`.
static NOINLINE int acquire_exactly(pthread_mutex_t *mutex, uintptr_t pc, uintptr_t sp,
                                    uintptr_t fp, struct thread_state *thread)
{
    static const struct request request = {.form = FORM_LOCK};
    uint32_t stack = recorder_stack_inline(thread, (struct caller){pc, sp, fp});
    struct lock_call call = {
        .thread = thread, .lock = (uintptr_t)mutex, .stack = stack, .is_exact = true};
    this_thread.last_lock = call.lock;
    if (UNLIKELY(real.pthread_mutex_trylock(mutex) != 0))
        return block(call, &request, true);
    lock_call_end(&call, 0);
    return 0;
}

int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    uint32_t control = session_peek();
    struct thread_state *thread;
    // Reading its kind would fetch the line from the last holder's core, and locking it once more.
    if (control & CONTROL_ANY_LOCKS)
        PREFETCH_FOR_WRITING(mutex, 0);
    if (control & CONTROL_LOCKS && !(mutex_kind(mutex) & MUTEX_UNUSUAL) &&
        (thread = thread_try_enter(control)))
        return acquire_exactly(mutex, CALLER_REGISTERS, thread);
    if (!(control & (CONTROL_ANY_LOCKS | CONTROL_UNSETTLED)))
        return real.pthread_mutex_lock(mutex);
    if (control & CONTROL_LIGHT_LOCKS && LIKELY(this_thread.tid) &&
        !(mutex_kind(mutex) & (MUTEX_UNUSUAL | MUTEX_PROCESS_SHARED))) {
        this_thread.last_lock = (uintptr_t)mutex;
        acquisition_keep(mutex, CALLER);
        // With one thread, the real function needs no atomic instruction, while a try does.
        if (is_single_threaded() && !mutex_word(mutex))
            return real.pthread_mutex_lock(mutex);
        if (LIKELY(real.pthread_mutex_trylock(mutex) == 0))
            return 0;
    }
    return acquire_plainly(mutex, CALLER_REGISTERS);
}

int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *deadline)
{
    return acquire_otherwise(mutex, (struct request){FORM_TIMED, CLOCK_REALTIME, deadline}, CALLER);
}

int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock,
                            const struct timespec *deadline)
{
    return acquire_otherwise(mutex, (struct request){FORM_CLOCK, clock, deadline}, CALLER);
}

int mtx_lock(mtx_t *mutex)
{
    return acquire_otherwise((pthread_mutex_t *)mutex, (struct request){.form = FORM_C11_LOCK},
                             CALLER);
}

int mtx_timedlock(mtx_t *mutex, const struct timespec *deadline)
{
    return acquire_otherwise((pthread_mutex_t *)mutex,
                             (struct request){FORM_C11_TIMED, CLOCK_REALTIME, deadline}, CALLER);
}

static NOINLINE int try_recorded(pthread_mutex_t *mutex, bool is_c11, uintptr_t pc, uintptr_t sp,
                                 uintptr_t fp)
{
    uint32_t control = session_control();
    struct lock_call call = {0};
    if (control & CONTROL_ANY_LOCKS)
        locks_note_attempt(control, mutex, (struct caller){pc, sp, fp});
    if (control & CONTROL_LOCKS)
        call = lock_call_begin(control, mutex, LOCK_TRIED, (struct caller){pc, sp, fp});
    int result = is_c11 ? real.mtx_trylock((mtx_t *)mutex) : real.pthread_mutex_trylock(mutex);
    lock_call_end(&call, result == EOWNERDEAD ? 0 : result);
    return result;
}

int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
    uint32_t control = session_peek();
    if (control & (CONTROL_LOCKS | CONTROL_UNSETTLED))
        return try_recorded(mutex, false, CALLER_REGISTERS);
    locks_note_attempt(control, mutex, CALLER);
    return real.pthread_mutex_trylock(mutex);
}

int mtx_trylock(mtx_t *mutex)
{
    return try_recorded((pthread_mutex_t *)mutex, true, CALLER_REGISTERS);
}

// The mutex may be destroyed and unmapped the moment that it is unlocked, so this comes first.
ALWAYS_INLINE void note_release(pthread_mutex_t *mutex, struct caller caller)
{
    uint32_t control = session_control();
    if (!(control & CONTROL_ANY_LOCKS) || UNLIKELY(!mutex_will_unlock(mutex)))
        return;
    if (control & CONTROL_LOCKS)
        RECORD_EVENT(control, .type = EVENT_LOCK_RELEASE, .lock_release = {(uintptr_t)mutex});
    else if (mutex_has_sleepers(mutex) && mutex->__data.__count <= 1)
        locks_note_blame(mutex, 0, caller);
}

static NOINLINE int unlock_recorded(pthread_mutex_t *mutex, uintptr_t pc, uintptr_t sp,
                                    uintptr_t fp)
{
    note_release(mutex, (struct caller){pc, sp, fp});
    return real.pthread_mutex_unlock(mutex);
}

int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    uint32_t control = session_peek();
    this_thread.last_lock = 0;
    bool is_done;
    if (control & CONTROL_LOCKS)
        is_done = !mutex_checks_owner(mutex) &&
                  recorder_try_emit(control, EVENT_LOCK_RELEASE, (uintptr_t)mutex);
    else
        is_done =
            control & CONTROL_LIGHT_LOCKS ? mutex_word(mutex) == 1 : !(control & CONTROL_UNSETTLED);
    if (LIKELY(is_done))
        return real.pthread_mutex_unlock(mutex);
    return unlock_recorded(mutex, CALLER_REGISTERS);
}

int mtx_unlock(mtx_t *mutex)
{
    this_thread.last_lock = 0;
    note_release((pthread_mutex_t *)mutex, CALLER);
    return real.mtx_unlock(mutex);
}

int pthread_mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *attributes)
{
    locks_note_reset(session_control(), mutex, LOCK_KIND_MUTEX);
    return real.pthread_mutex_init(mutex, attributes);
}

int pthread_mutex_destroy(pthread_mutex_t *mutex)
{
    uint32_t control = session_control();
    int error = real.pthread_mutex_destroy(mutex);
    if (!error)
        locks_note_reset(control, mutex, LOCK_KIND_MUTEX);
    return error;
}

int mtx_init(mtx_t *mutex, int type)
{
    locks_note_reset(session_control(), mutex, LOCK_KIND_MUTEX);
    return real.mtx_init(mutex, type);
}

void mtx_destroy(mtx_t *mutex)
{
    locks_note_reset(session_control(), mutex, LOCK_KIND_MUTEX);
    real.mtx_destroy(mutex);
}
