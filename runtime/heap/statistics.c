#include "runtime/heap/statistics.h"

#include <errno.h>

#include "runtime/heap/allocator.h"
#include "runtime/recorder.h"
#include "runtime/shared/base/newer.h"

static _Atomic bool has_started;

void statistics_start(void)
{
    has_started = true;
}

// mallctl holds its lock while it creates threads, for which the loader allocates, and while it
// runs the program's extent hooks. fork holds every lock while it runs the program's handlers.
static bool may_be_under_allocator(struct walker *walker, struct caller caller)
{
    if (this_thread.is_forking || code_range_holds(loader_code, caller.pc))
        return true;
    walk_stack(walker, caller.pc, caller.sp, caller.fp);
    for (uint32_t i = 1; i <= walker->depth; i++)
        if (code_range_holds(allocator.code, walker->frames[i].pc))
            return true;
    return walker->marker != 0;
}

static bool ask(const char *name, void *answer, size_t size, uint64_t *change)
{
    struct silence before = thread_silence();
    int error =
        allocator.mallctl(name, answer, answer ? &size : NULL, change, change ? sizeof *change : 0);
    thread_unsilence(before);
    return !error;
}

static void record_figures(struct thread_state *thread, uint32_t round)
{
    static const char *const names[] = {"stats.allocated", "stats.active", "stats.resident",
                                        "stats.mapped", "stats.retained"};
    struct event event = {.type = EVENT_ALLOCATOR_STATS};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!ask(names[i], &event.fields[i], sizeof event.fields[i], NULL))
            return;
    thread->writer.session->statistics.recorded_until = round + 1;
    recorder_emit(thread, &event);
}

// Zeros take the last figures back, which would otherwise seem to last.
static void retire_stale_figures(struct thread_state *thread, uint32_t round)
{
    _Atomic uint32_t *recorded_until = &thread->writer.session->statistics.recorded_until;
    uint32_t until = *recorded_until;
    if (until && round > until && atomic_compare_exchange_strong(recorded_until, &until, 0))
        recorder_emit(thread, &(struct event){.type = EVENT_ALLOCATOR_STATS});
}

void statistics_refresh(struct thread_state *thread, struct caller caller)
{
    struct session *session = thread->writer.session;
    uint32_t control = session_peek(), round = session->region.header->statistics_round;
    if (!has_started || session->statistics.polled_round == round ||
        atomic_exchange(&session->statistics.polled_round, round) == round)
        return;
    // A refresh takes 8 bytes of stack for each arena, which a coroutine may not have.
    if (control & CONTROL_MMAP && is_single_threaded() &&
        !may_be_under_allocator(&thread->walker, caller) && !thread->walker.has_left_stack &&
        ask("epoch", NULL, 0, &(uint64_t){1}))
        record_figures(thread, round);
    else
        retire_stale_figures(thread, round);
}

void statistics_copy(void)
{
    uint32_t control = session_control();
    struct thread_state *thread =
        control & CONTROL_MMAP && allocator.mallctl ? thread_enter(control) : NULL;
    if (!thread)
        return;
    const struct session *session = thread->writer.session;
    uint32_t round = session->region.header->statistics_round;
    int saved_errno = errno;
    if (session->statistics.recorded_until != round + 1)
        record_figures(thread, round);
    errno = saved_errno;
    thread_leave(thread);
}
