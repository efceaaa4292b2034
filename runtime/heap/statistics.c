#include "runtime/heap/statistics.h"

#include <errno.h>
#include <sys/single_threaded.h>

#include "runtime/heap/allocator.h"
#include "runtime/recorder.h"

#define WITHHELD "jemalloc's own figures are left out, since asking for them could hang: "

static _Atomic bool has_started;
static const char *hazard;

// jemalloc has taken its key by now. If that is a late one, a thread's first allocation can be
// glibc's for the block that holds the key, and glibc then drops what jemalloc stores there.
static bool has_late_key(void)
{
    pthread_key_t next;
    if (threads_have_late_key() || pthread_key_create(&next, NULL) != 0)
        return true;
    pthread_key_delete(next);
    return next > KEYS_WITHOUT_ALLOCATION;
}

void statistics_start(void)
{
    if (allocator.mallctl && has_late_key())
        hazard = WITHHELD "the program took over 30 thread keys at its start";
    has_started = true;
}

void statistics_restart_in_child(void)
{
    // Only jemalloc's handlers free the locks that other threads held, and empty the list.
    if (!this_thread.is_forking && !__libc_single_threaded)
        hazard = WITHHELD "a process was forked without running the fork handlers";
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

// Says once in each recording why the user does not get what was asked for.
static bool may_refresh(struct thread_state *thread, uint32_t control)
{
    struct session *session = thread->writer.session;
    // A refresh takes 8 bytes of stack for each arena, which a coroutine may not have.
    if (!session->settings.is_jemalloc_chosen)
        return __libc_single_threaded && !thread->walker.has_left_stack;
    const char *reason = hazard;
    // Such a thread's cache stays in the list, and the next thread at its address makes a loop.
    if (!reason && threads_have_vanished())
        reason = WITHHELD "a thread may have ended without its destructors";
    if (!reason || __libc_single_threaded)
        return true;
    struct text text = text_of(reason);
    if (atomic_exchange(&session->statistics.explained_control, control) != control)
        recorder_emit(thread, &(struct event){.type = EVENT_NOTICE, .notice = {&text}});
    return false;
}

void statistics_refresh(struct thread_state *thread, struct caller caller)
{
    struct session *session = thread->writer.session;
    uint32_t control = session_peek(), round = session->region.header->statistics_round;
    if (!has_started || atomic_exchange(&session->statistics.polled_round, round) == round)
        return;
    if (control & CONTROL_MMAP && !may_be_under_allocator(&thread->walker, caller) &&
        may_refresh(thread, control) && ask("epoch", NULL, 0, &(uint64_t){1}))
        record_figures(thread, round);
    else
        retire_stale_figures(thread, round);
}

void statistics_copy(void)
{
    uint32_t control = session_control();
    struct thread_state *thread = control & CONTROL_MMAP ? thread_enter(control) : NULL;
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
