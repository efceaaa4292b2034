#include "interpose/joinable.h"

#include <errno.h>

#include "interpose/real.h"
#include "runtime/recorder.h"
#include "runtime/shared/base/system_call.h"

static bool is_joinable(const pthread_attr_t *attributes)
{
    int state = PTHREAD_CREATE_JOINABLE;
    if (attributes)
        pthread_attr_getdetachstate(attributes, &state);
    return state == PTHREAD_CREATE_JOINABLE;
}

// The new thread may have freed the place of its handle by now. No handle is odd, so this never
// waits.
static bool is_still_mapped(const pthread_t *handle)
{
    return SYSTEM_CALL(SYS_futex, handle, FUTEX_WAIT_PRIVATE, 1, &(struct timespec){0}) != -EFAULT;
}

int pthread_create(pthread_t *handle, const pthread_attr_t *attributes, void *(*start)(void *),
                   void *argument)
{
    uint32_t control = session_control();
    if (!(control & CONTROL_MMAP) || !is_joinable(attributes))
        return real.pthread_create(handle, attributes, start, argument);
    int error = real.pthread_create(handle, attributes, start, argument);
    uint64_t created = !error && is_still_mapped(handle) ? *handle : 0;
    struct thread_state *thread = created ? thread_enter(control) : NULL;
    if (thread) {
        recorder_emit(thread,
                      &(struct event){.type = EVENT_JOINABLE,
                                      .detail = JOINABLE_CREATED,
                                      .joinable = {recorder_stack(thread, CALLER), created}});
        thread_leave(thread);
    }
    return error;
}

int joinable_note_release(pthread_t thread, int error)
{
    uint32_t control = session_control();
    if (!error && control & CONTROL_MMAP)
        RECORD_EVENT(control, .type = EVENT_JOINABLE, .detail = JOINABLE_RELEASED,
                     .joinable = {0, thread});
    return error;
}

int pthread_detach(pthread_t thread)
{
    session_control();
    return joinable_note_release(thread, real.pthread_detach(thread));
}

int pthread_tryjoin_np(pthread_t thread, void **value)
{
    session_control();
    return joinable_note_release(thread, real.pthread_tryjoin_np(thread, value));
}
