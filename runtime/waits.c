#include "runtime/waits.h"

#include <errno.h>

#include "runtime/unwind/tail_calls.h"

NOINLINE void waits_note_begin(uint32_t control, const void *object, unsigned detail,
                               uintptr_t partner, struct caller caller)
{
    struct thread_state *thread = thread_enter(control);
    if (!thread)
        return;
    if (!atomic_load_explicit(lock_seen(object), memory_order_relaxed))
        atomic_store_explicit(lock_seen(object), true, memory_order_relaxed);
    uint32_t stack = recorder_stack(thread, caller);
    recorder_emit(thread, &(struct event){.type = EVENT_WAIT,
                                          .detail = (uint8_t)detail,
                                          .wait = {stack, partner, (uintptr_t)object}});
    thread_leave(thread);
}

NOINLINE void waits_note_end(const void *object, int error)
{
    uint32_t control = session_control();
    this_thread.last_awaited = error ? 0 : (uintptr_t)object;
    if (control & CONTROL_WAITS)
        RECORD_EVENT(control, .type = EVENT_WAIT_END, .wait_end = {(uint64_t)error});
}

void waits_note_cancelled(void *object)
{
    waits_note_end(object, ECANCELED);
}

// The function that matters often ends in the wake, or in a helper that makes it.
static uint32_t waking_stack(struct thread_state *thread, struct caller caller)
{
    const struct walker *walker = &thread->walker;
    if (thread->use_libunwind)
        return recorder_stack(thread, caller);
    walk_stack(&thread->walker, caller.pc, caller.sp, caller.fp);
    uint32_t depth = walker->depth;
    uintptr_t gone = tail_caller_between(caller.pc, 0);
    if (gone || depth < 2)
        return recorder_stack_on_top(thread, depth, &gone, gone != 0);
    uintptr_t inner[] = {caller.pc, tail_caller_between(walker->frames[depth - 1].pc, caller.pc)};
    return inner[1] ? recorder_stack_on_top(thread, depth - 1, inner, COUNT_OF(inner))
                    : recorder_stack_on_top(thread, depth, NULL, 0);
}

NOINLINE void waits_note_wake(const void *object, unsigned detail, uint32_t count,
                              struct caller caller)
{
    if (this_thread.last_awaited == (uintptr_t)object)
        this_thread.last_awaited = 0;
    struct thread_state *thread = thread_enter(session_peek());
    if (!thread)
        return;
    uint32_t stack = waking_stack(thread, caller);
    recorder_emit(thread, &(struct event){.type = EVENT_WAKE,
                                          .detail = (uint8_t)detail,
                                          .wake = {stack, count, (uintptr_t)object}});
    thread_leave(thread);
}
