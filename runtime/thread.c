#include "runtime/thread.h"

#include <string.h>

#include "runtime/heap/allocator.h"
#include "runtime/pages.h"
#include "runtime/recorder.h"
#include "runtime/unwind/libunwind.h"

enum { MAX_STATES = REGION_MAX_CHUNKS, CPU_CLOCK_TID_SHIFT = 3, KEYS_WITHOUT_ALLOCATION = 32 };

// Each slot holds its state while that is free.
static struct pool {
    _Atomic uint32_t count;
    struct {
        struct thread_state *_Atomic free;
        struct thread_state *state;
        _Atomic uintptr_t owner; // The thread pointer of the thread that keeps it.
    } slots[MAX_STATES];
} * pool;

static pthread_key_t end_key;

_Thread_local struct thread_locals this_thread;

uint32_t thread_tid(pthread_t thread)
{
    // The kernel's name for a thread's CPU clock is made from its tid.
    clockid_t clock;
    return pthread_getcpuclockid(thread, &clock) == 0 ? ~(uint32_t)(clock >> CPU_CLOCK_TID_SHIFT)
                                                      : 0;
}

static void *carve(char **next, size_t size)
{
    *next += size;
    return *next - size;
}

// Only the start of each array becomes resident.
static struct thread_state *create_state(uint32_t depth)
{
    size_t frames = (depth + 1) * sizeof(struct stack_frame);
    size_t walked = (depth + 1) * sizeof(struct walked_frame);
    size_t checks = ((size_t)depth * CHECKS_PER_FRAME + 1) * sizeof(struct stack_check);
    size_t addresses = (depth + 1 + LIBUNWIND_OWN_FRAMES) * sizeof(uint64_t);
    char *next = pages_map(sizeof(struct thread_state) + frames + walked + checks + 2 * addresses);
    if (!next)
        return NULL;
    struct thread_state *thread = carve(&next, sizeof *thread);
    thread->walker.frames = carve(&next, frames);
    thread->walker.walked = carve(&next, walked);
    thread->walker.checks = carve(&next, checks);
    thread->defined_frames = carve(&next, addresses);
    thread->scratch = carve(&next, addresses);
    thread->capacity = depth;
    return thread;
}

// A thread whose first hook came after its destructors never gives its state back. Its control
// block gets used again, though, which proves that it is gone.
static struct thread_state *take_from_predecessor(uint32_t count)
{
    uintptr_t self = (uintptr_t)__builtin_thread_pointer();
    for (uint32_t slot = 0; slot < count && !this_thread.own; slot++)
        if (pool->slots[slot].owner == self && atomic_exchange(&pool->slots[slot].owner, 0))
            return pool->slots[slot].state;
    return NULL;
}

static struct thread_state *take_from_pool(const struct session *session)
{
    uint32_t count = LESSER(pool->count, MAX_STATES);
    struct thread_state *thread = take_from_predecessor(count);
    for (uint32_t slot = 0; slot < count && !thread; slot++)
        if (pool->slots[slot].free)
            thread = atomic_exchange(&pool->slots[slot].free, NULL);
    // A later holdup_start may ask for deeper stacks.
    uint32_t depth = session->has_collector ? session->settings.max_depth : MAX_STACK_DEPTH;
    if (!thread && count < MAX_STATES && (thread = create_state(depth))) {
        thread->index = pool->count++;
        if (thread->index >= MAX_STATES)
            return NULL;
        pool->slots[thread->index].state = thread;
    }
    if (!thread)
        return NULL;
    thread->home = &pool->slots[thread->index].free;
    thread->walker.reusable = 0;
    memset(&thread->walker.readable, 0, sizeof thread->walker.readable);
    return thread;
}

void thread_set_destructor(void)
{
    struct silence before = thread_silence();
    this_thread.awaits_destructor = false;
    pthread_setspecific(end_key, &end_key);
    thread_unsilence(before);
}

COLD void thread_introduce(void)
{
    this_thread.tid = thread_tid(pthread_self());
    if (pool && end_key < KEYS_WITHOUT_ALLOCATION && !this_thread.has_ended &&
        !this_thread.is_silent)
        thread_set_destructor();
}

static void keep(struct thread_state *thread)
{
    thread->home = &this_thread.state;
    pool->slots[thread->index].owner = (uintptr_t)__builtin_thread_pointer();
    this_thread.own = thread;
    // A late key makes glibc allocate, and this hook may be under the allocator's own lock.
    this_thread.awaits_destructor = end_key >= KEYS_WITHOUT_ALLOCATION;
    if (!this_thread.awaits_destructor)
        thread_set_destructor();
}

void thread_forget_definitions(struct thread_state *thread)
{
    id_table_clear(&thread->ids);
    memset(thread->defined_modules, 0, sizeof thread->defined_modules);
    memos_clear(&thread->memos);
    thread->walker.reusable = 0;
    thread->defined_depth = 0;
}

static void bind_to(struct thread_state *thread, struct session *session)
{
    thread->writer = (struct writer){.session = session};
    thread->ids.last_id = 0;
    thread->use_counter = session->settings.use_counter;
    thread->use_libunwind = session->settings.use_libunwind;
    thread->walker.max_depth = LESSER(session->settings.max_depth, thread->capacity);
    thread->stamp = 0;
    thread->memos.slots = NULL;
    thread->memos.credit = 0;
}

static void bring_up_to_date(struct thread_state *thread, struct session *session, uint64_t stamp)
{
    if (thread->writer.session != session)
        bind_to(thread, session);
    // A new recording needs each module's place again, so it too starts from nothing.
    if (thread->stamp != stamp)
        thread_forget_definitions(thread);
    thread->stamp = stamp;
    thread->has_chores = allocator.mallctl || this_thread.awaits_destructor;
    if (!this_thread.tid)
        this_thread.tid = thread_tid(pthread_self());
    writer_set_thread(&thread->writer, this_thread.tid);
}

COLD struct thread_state *thread_enter_slowly(void)
{
    uint64_t serial = gate.serial;
    uint32_t control = session_peek();
    struct session *session = gate.session;
    if (this_thread.is_silent || !session || !(control & CONTROL_RECORDING))
        return NULL;
    struct thread_state *thread = atomic_exchange(&this_thread.state, NULL);
    if (!thread && !(thread = take_from_pool(session))) {
        writer_count_drop(session, LOSS_NO_MEMORY);
        return NULL;
    }
    bool is_new = !this_thread.own && !this_thread.has_ended;
    if (is_new)
        keep(thread);
    bring_up_to_date(thread, session, serial | control);
    if (is_new)
        recorder_emit(thread, &(struct event){.type = EVENT_THREAD_START});
    if (session->announced_control != control &&
        atomic_exchange(&session->announced_control, control) != control)
        recorder_announce_process(thread);
    return thread;
}

void thread_announce_program(void)
{
    uint32_t control = session_control();
    struct thread_state *thread = control & CONTROL_RECORDING ? thread_enter(control) : NULL;
    if (thread)
        thread_leave(thread);
}

static void end_thread(void *unused)
{
    (void)unused;
    struct stack_extent stack = readable_own_stack();
    this_thread.has_ended |= !this_thread.own;
    RECORD_EVENT(session_control(), .type = EVENT_THREAD_END,
                 .thread_end = {stack.size, stack.start});
    struct thread_state *own = this_thread.own;
    if (!own)
        return;
    // If it was cancelled inside a hook, the state is whole but was never put back.
    this_thread.has_ended = true;
    this_thread.state = this_thread.own = NULL;
    pool->slots[own->index].owner = 0;
    pool->slots[own->index].free = own;
}

// The home may have gone with its thread, so the kernel does the reading.
static bool is_at_home(const struct thread_state *thread)
{
    return pool->slots[thread->index].free == thread ||
           SYSTEM_CALL(SYS_futex, thread->home, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, thread->home,
                       (uint32_t)(uintptr_t)thread) == 0;
}

bool threads_let_go_of(const void *region)
{
    bool is_unused = true;
    for (uint32_t slot = 0; pool && slot < LESSER(pool->count, MAX_STATES); slot++) {
        struct thread_state *thread = pool->slots[slot].state;
        if (!thread || !thread->writer.session || thread->writer.session->region.header != region)
            continue;
        if (is_at_home(thread))
            thread->writer.session = NULL;
        else
            is_unused = false;
    }
    return is_unused;
}

bool threads_start(void)
{
    static bool has_key;
    has_key = has_key || pthread_key_create(&end_key, end_thread) == 0;
    if (!pool && has_key)
        pool = pages_map(sizeof *pool);
    return pool != NULL;
}

uint32_t threads_restart_in_child(void)
{
    static struct thread_state *_Atomic nowhere;
    struct thread_state *own = this_thread.own;
    // A hook that the fork interrupted must not bring its state back.
    if (own)
        own->home = &nowhere;
    // The parent's other threads stopped anywhere, so their states are in no known condition.
    if (pool)
        pool = pages_map(sizeof *pool);
    uint32_t parent_tid = this_thread.tid, tid = thread_tid(pthread_self());
    this_thread = (struct thread_locals){.in_allocator = this_thread.in_allocator,
                                         .is_silent = this_thread.is_silent,
                                         .heap_owner = this_thread.heap_owner,
                                         .is_forking = this_thread.is_forking};
    // After a raw clone, the C library still has the parent's.
    return parent_tid && tid != parent_tid ? tid : 0;
}

bool thread_announce_fork(struct session *session, uint32_t parent)
{
    struct thread_state *thread = pool ? take_from_pool(session) : NULL;
    if (!thread) {
        writer_count_drop(session, LOSS_NO_MEMORY);
        return false;
    }
    bind_to(thread, session);
    bool announced = writer_announce_fork(&thread->writer, parent);
    thread_leave(thread);
    return announced;
}
