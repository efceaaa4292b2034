#include "runtime/session/session.h"

#include <errno.h>

#include "runtime/heap/heap.h"
#include "runtime/modules.h"
#include "runtime/pages.h"
#include "runtime/session/connect.h"
#include "runtime/thread.h"

#define SERIAL_STEP (UINT64_C(1) << 32)

struct gate gate;
const _Atomic uint32_t unsettled_control = CONTROL_UNSETTLED;
static const _Atomic uint32_t idle_control;

// These survive a fork.
static bool has_started;
static struct session *latest;
static _Atomic uint64_t last_serial;

void session_invalidate_addresses(void)
{
    gate.serial = last_serial += SERIAL_STEP;
}

static void open_gate(struct session *session)
{
    const _Atomic uint32_t *control = session ? &session->region.header->control : &idle_control;
    gate.session = latest = session;
    session_invalidate_addresses();
    gate.control_offset = (uintptr_t)control - (uintptr_t)&unsettled_control;
}

// Tables with a fixed size rely on these, and any process may have scribbled on them.
static struct region_settings checked_settings(struct region_settings settings)
{
    settings.max_depth = LESSER(GREATER(settings.max_depth, 1), MAX_STACK_DEPTH);
    settings.sample_bytes = LESSER(GREATER(settings.sample_bytes, 1), UINT64_C(1) << 48);
    return settings;
}

bool session_attach(void *region, size_t size, uint32_t process, bool has_collector)
{
    struct session *session =
        modules_start() && threads_start() ? pages_map(sizeof *session) : NULL;
    if (!session)
        return false;
    session->region = region_at(region, size);
    session->settings = checked_settings(session->region.header->settings);
    session->process = process;
    session->pid = (uint32_t)SYSTEM_CALL(SYS_getpid);
    session->has_collector = has_collector;
    heap_start(&session->settings);
    open_gate(session);
    return true;
}

void session_detach(void)
{
    open_gate(NULL);
}

bool session_has_collector(void)
{
    struct session *session = session_control() & CONTROL_OPEN ? gate.session : NULL;
    return session && session->has_collector;
}

static bool follows_forks(const struct session *session)
{
    return session && session->has_collector && session->settings.follow_forks &&
           session->region.header->control & CONTROL_OPEN;
}

void session_expect_fork(void)
{
    session_control();
    struct session *session = gate.session;
    if (follows_forks(session))
        session->region.header->forks_begun++;
}

void session_notice_fork(void)
{
    if (this_thread.tid == thread_tid(pthread_self()))
        return;
    gate.control_offset = 0;
    gate.session = NULL;
    gate.is_settling = false;
}

static void start(void)
{
    hooks_prepare();
    // Only anonymous memory can be wiped, and the gate may share a mapping with the file.
    if (SYSTEM_CALL(SYS_madvise, &gate, sizeof gate, MADV_WIPEONFORK) < 0) {
        SYSTEM_CALL(SYS_mmap, &gate, sizeof gate, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
        gate.is_settling = true;
        SYSTEM_CALL(SYS_madvise, &gate, sizeof gate, MADV_WIPEONFORK);
    }
    has_started = true;
    if (!connect_if_preloaded())
        open_gate(NULL);
}

// It takes no system call but mmap and futex, since the child may be in a sandbox by now.
static void carry_on_in_child(void)
{
    const struct session *parent = latest;
    uint32_t pid = threads_restart_in_child();
    this_thread.tid = pid ? pid : parent ? (uint32_t)SYSTEM_CALL(SYS_getpid) : 0;
    struct session *session = follows_forks(parent) ? pages_map(sizeof *session) : NULL;
    if (session) {
        *session = (struct session){
            .region = parent->region,
            .settings = parent->settings,
            .process = region_number_process(&parent->region),
            .pid = this_thread.tid,
            .has_collector = true,
            .is_stalled = parent->is_stalled,
        };
        if (!thread_announce_fork(session, parent->process))
            session = NULL;
    }
    open_gate(session);
}

COLD uint32_t session_settle(void)
{
    if (gate.control_offset) // The bit was scribbled into the region.
        return session_peek() & ~(uint32_t)CONTROL_UNSETTLED;
    if (atomic_exchange(&gate.is_settling, true)) {
        hooks_prepare();
        return 0;
    }
    int saved_errno = errno;
    if (has_started)
        carry_on_in_child();
    else
        start();
    errno = saved_errno;
    return session_peek() & ~(uint32_t)CONTROL_UNSETTLED;
}
