#include "runtime/heap/allocator.h"

#include <errno.h>

#include "runtime/linkage.h"
#include "runtime/recorder.h"

struct allocator allocator;

void allocator_identify(void)
{
    static const struct {
        const char *symbol;
        enum allocator_kind kind;
    } signs[] = {
        {"mallctl", ALLOCATOR_JEMALLOC},
        {"tc_malloc", ALLOCATOR_TCMALLOC},
        {"mi_malloc", ALLOCATOR_MIMALLOC},
        {"gnu_get_libc_version", ALLOCATOR_GLIBC},
    };
    struct link_map *object = linkage_definer(linkage_first(), "malloc");
    allocator.code = code_range_around(linkage_address(object, "malloc", false));
    if (linkage_is_overridden("malloc")) {
        allocator.kind = ALLOCATOR_UNHOOKED;
        return;
    }
    for (size_t i = 0; i < COUNT_OF(signs) && !allocator.kind; i++)
        if (linkage_symbol(object, signs[i].symbol, false))
            allocator.kind = signs[i].kind;
    allocator.mallctl = linkage_address(object, "mallctl", false);
}

static bool read_statistics(struct event *event)
{
    static const char *const names[] = {"stats.allocated", "stats.active", "stats.resident",
                                        "stats.mapped", "stats.retained"};
    uint64_t epoch = 1;
    int failed = allocator.mallctl("epoch", NULL, NULL, &epoch, sizeof epoch);
    for (size_t i = 0; i < COUNT_OF(names) && !failed; i++) {
        size_t size = sizeof event->fields[i];
        failed = allocator.mallctl(names[i], &event->fields[i], &size, NULL, 0);
    }
    return !failed;
}

static void record_statistics(struct thread_state *thread)
{
    struct session *session = thread->writer.session;
    uint32_t round = session->region.header->statistics_round;
    if (atomic_exchange(&session->statistics_round, round) == round)
        return;
    struct event event = {.type = EVENT_ALLOCATOR_STATS};
    struct silence before = thread_silence();
    bool known = read_statistics(&event);
    thread_unsilence(before);
    if (known)
        recorder_emit(thread, &event);
}

// mallctl holds its lock while it creates threads, for which the loader allocates, and while it
// runs the program's extent hooks.
static bool may_be_under_allocator(struct walker *walker, struct caller caller)
{
    if (code_range_holds(loader_code, caller.pc))
        return true;
    walk_stack(walker, caller.pc, caller.sp, caller.fp);
    for (uint32_t i = 1; i <= walker->depth; i++)
        if (code_range_holds(allocator.code, walker->frames[i].pc))
            return true;
    return false;
}

COLD void allocator_do_chores(struct thread_state *thread, struct caller caller)
{
    int saved_errno = errno;
    if (this_thread.awaits_destructor)
        thread_set_destructor();
    if (allocator.mallctl && !may_be_under_allocator(&thread->walker, caller))
        record_statistics(thread);
    thread->has_chores = allocator.mallctl != NULL;
    errno = saved_errno;
}
