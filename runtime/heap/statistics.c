#include "runtime/heap/statistics.h"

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
    if (!this_thread.is_forking)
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
    return false;
}

static void record_figures(struct thread_state *thread)
{
    static const char *const names[] = {"stats.allocated", "stats.active", "stats.resident",
                                        "stats.mapped", "stats.retained"};
    struct event event = {.type = EVENT_ALLOCATOR_STATS};
    struct silence before = thread_silence();
    uint64_t epoch = 1;
    int failed = allocator.mallctl("epoch", NULL, NULL, &epoch, sizeof epoch);
    for (size_t i = 0; i < COUNT_OF(names) && !failed; i++) {
        size_t size = sizeof event.fields[i];
        failed = allocator.mallctl(names[i], &event.fields[i], &size, NULL, 0);
    }
    thread_unsilence(before);
    if (!failed)
        recorder_emit(thread, &event);
}

// Once in each recording. Zeros take back the last figures, which would otherwise seem to last.
static void withhold_figures(struct thread_state *thread, uint32_t control, const char *reason)
{
    if (atomic_exchange(&thread->writer.session->withheld_in_control, control) == control)
        return;
    struct text text = text_of(reason);
    recorder_emit(thread, &(struct event){.type = EVENT_ALLOCATOR_STATS});
    recorder_emit(thread, &(struct event){.type = EVENT_NOTICE, .notice = {&text}});
}

void statistics_record(struct thread_state *thread, struct caller caller)
{
    struct session *session = thread->writer.session;
    uint32_t control = session_peek(), round = session->region.header->statistics_round;
    bool is_wanted = control & CONTROL_MMAP;
    if (is_wanted && (!has_started || may_be_under_allocator(&thread->walker, caller)))
        return;
    if (atomic_exchange(&session->statistics_round, round) == round || !is_wanted)
        return;
    // Such a thread's cache stays in the list, and the next thread at its address makes a loop.
    const char *reason = threads_have_vanished() ? WITHHELD
                             "a thread ended without running its destructors"
                                                 : hazard;
    if (reason)
        withhold_figures(thread, control, reason);
    else
        record_figures(thread);
}
