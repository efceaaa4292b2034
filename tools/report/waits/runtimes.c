#include "tools/report/waits/runtimes.h"

#include <fnmatch.h>
#include <string.h>

#include "tools/report/stack.h"
#include "tools/symbols/names/wrappers.h"

enum { EXAMINED_FRAMES = 24 };

// The first row that matches a function or a module's file name near the wait decides.
static const struct {
    const char *pattern;
    enum runtime_meaning meaning;
} rows[] = {
    // Rust
    {"*std::sys*Mutex*::lock_contended", MEANS_LOCK},
    {"*std::sys*RwLock*::*_contended", MEANS_LOCK},
    {"*std::sys*Condvar*::wait*", MEANS_CONDITION},
    {"*parking_lot::raw_*::*lock*_slow", MEANS_LOCK},
    {"*tokio::runtime::*park*", MEANS_IDLE},
    {"*rayon_core::sleep::*", MEANS_IDLE},
    // C and C++
    {"*pthread_rwlock_*lock*", MEANS_LOCK},
    {"absl::*Mutex::Await*", MEANS_CONDITION},
    {"absl::*Mutex::LockWhen*", MEANS_CONDITION},
    {"absl::*CondVar::Wait*", MEANS_CONDITION},
    {"absl::*Mutex::LockSlow*", MEANS_LOCK},
    {"g_mutex_lock*", MEANS_LOCK},
    {"g_cond_wait*", MEANS_CONDITION},
    {"libtbb.so*", MEANS_IDLE},
    {"libgomp.so*", MEANS_IDLE},
    {"libomp.so*", MEANS_IDLE},
    // Databases
    {"ProcSleep", MEANS_STALL},
    {"SyncRepWaitForLSN", MEANS_STALL},
    {"LWLockAcquire*", MEANS_LOCK},
    {"MDL_wait::timed_wait", MEANS_STALL},
    {"rocksdb::DBImpl::DelayWrite", MEANS_STALL},
    {"ssux_lock_impl<*", MEANS_LOCK},
    {"srw_mutex_impl<*", MEANS_LOCK},
    {"MYSQL_BIN_LOG::wait_for_update*", MEANS_IDLE},
    {"tpool::thread_pool_generic::get_task", MEANS_IDLE},
    // Virtual machines
    {"ObjectMonitor::EnterI", MEANS_LOCK},
    {"ObjectMonitor::enter*", MEANS_LOCK},
    {"libjvm.so", MEANS_IDLE},
    {"v8::*", MEANS_IDLE},
    {"node::*", MEANS_IDLE},
    {"Future.result", MEANS_REPLY},
    {"ApplyResult.get", MEANS_REPLY},
    {"PyThread_acquire_lock*", MEANS_OPAQUE},
    {"_PyParkingLot_Park", MEANS_OPAQUE},
};

const char *runtime_object_name(struct analysis *analysis, const struct lock_origin *origin)
{
    uint64_t within;
    bool is_condition = origin->lock_kind == LOCK_KIND_OBJECT + WAIT_KIND_CONDITION;
    if (origin->kind != LOCK_GLOBAL || !(is_condition || origin->lock_kind == LOCK_KIND_MUTEX))
        return NULL;
    const char *variable = symbols_variable(analysis->symbols, origin->id, origin->offset, &within);
    if (!variable || strcmp(variable, "_PyRuntime") != 0)
        return NULL;
    return is_condition ? "GIL" : INSIDE_THE_GIL;
}

static bool matches(const char *pattern, const struct symbol_frame *frame)
{
    return fnmatch(pattern, frame->label, 0) == 0 ||
           (frame->module && fnmatch(pattern, basename(frame->module), 0) == 0);
}

// A Python lock also serves as a signal, as in Condition.wait, but not in these places.
static bool takes_python_lock(const struct symbol_stack *stack)
{
    static const char *const takers[] = {"Handler.acquire", "_acquireLock", "Condition.__enter__",
                                         "Condition._acquire_restore"};
    ARRAY_FOR_EACH (frame, &stack->frames)
        if ((*frame)->kind == FRAME_INTERPRETED)
            return (*frame)->enters_with ||
                   matches_any_pattern((*frame)->label, takers, COUNT_OF(takers));
    return false;
}

// Whatever blocks the start of a `with` statement, such as a Semaphore or a pool, is being taken.
static bool enters_with(const struct symbol_stack *stack)
{
    ARRAY_FOR_EACH (frame, &stack->frames)
        if ((*frame)->enters_with)
            return true;
    return false;
}

bool runtime_interprets(struct analysis *analysis, uint32_t stack)
{
    static const char *const interpreters[] = {"*perl*", "*php*",   "*lua*",
                                               "*ruby*", "libtcl*", "libR.so*"};
    ARRAY_FOR_EACH (frame, &stack_resolve(analysis, stack)->frames)
        if ((*frame)->kind != FRAME_NATIVE || (*frame)->folded ||
            ((*frame)->module &&
             matches_any_pattern(basename((*frame)->module), interpreters, COUNT_OF(interpreters))))
            return true;
    return false;
}

enum runtime_meaning runtime_meaning_of(struct analysis *analysis, const struct wait_site *site)
{
    if (runtime_object_name(analysis, &site->group->origin))
        return MEANS_LOCK;
    struct symbol_stack stack = {0};
    size_t first = COUNT_OF(rows);
    symbols_stack(analysis->symbols, site->stack, &stack);
    for (size_t index = 0; index < LESSER(stack.frames.count, (size_t)EXAMINED_FRAMES); index++)
        for (size_t row = 0; row < first; row++)
            first = matches(rows[row].pattern, stack.frames.items[index]) ? row : first;
    bool is_lock = site->kind == WAIT_KIND_SEMAPHORE && takes_python_lock(&stack);
    bool is_taking = site->kind == WAIT_KIND_SEMAPHORE && enters_with(&stack);
    ARRAY_FREE(&stack.frames);
    if (is_lock || is_taking)
        return is_lock ? MEANS_LOCK : MEANS_POOL;
    return first < COUNT_OF(rows) ? rows[first].meaning : MEANS_NOTHING;
}
