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
    struct session *session = pages_map(sizeof *session);
    return session && session_open(session, region, size, process, has_collector);
}

bool session_open(struct session *session, void *region, size_t size, uint32_t process,
                  bool has_collector)
{
    if (!modules_start() || !threads_start())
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
    if (!follows_forks(session))
        return;
    session->region.header->last_forker = session->process;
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
        pages_replace(&gate, sizeof gate);
        gate.is_settling = true;
        SYSTEM_CALL(SYS_madvise, &gate, sizeof gate, MADV_WIPEONFORK);
    }
    has_started = true;
    if (connect_if_preloaded())
        hooks_install();
    else
        open_gate(NULL);
}

// A signal handler has forked in the middle of a hook, which the child may go on with. That must
// not write to the parent's stream, so the region moves away and leaves zeros in its place.
static bool move_region(struct region *region)
{
    size_t size = REGION_HEADER_BYTES + (size_t)region->chunk_count * CHUNK_BYTES;
    long moved = SYSTEM_CALL(SYS_mremap, region->header, 0, size, MREMAP_MAYMOVE);
    if (moved < 0)
        region->header->dropped[LOSS_NO_MEMORY]++;
    pages_replace(region->header, size);
    if (moved >= 0)
        *region = region_at((void *)moved, size);
    return moved >= 0;
}

static struct session *follow_fork(const struct session *parent, struct region region)
{
    struct session *session = pages_map(sizeof *session);
    if (!session) {
        region.header->dropped[LOSS_NO_MEMORY]++;
        return NULL;
    }
    *session = (struct session){
        .region = region,
        .settings = parent->settings,
        .process = region_number_process(&region),
        .pid = this_thread.tid,
        .has_collector = true,
        .is_stalled = parent->is_stalled,
    };
    return thread_announce_fork(session, parent->process) ? session : NULL;
}

// The child may be in a sandbox by now, so it connects to nothing and asks the kernel for little.
static void carry_on_in_child(void)
{
    const struct session *parent = latest;
    bool is_in_hook = this_thread.own && !this_thread.state, follows = follows_forks(parent);
    uint32_t pid = threads_restart_in_child();
    this_thread.tid = pid || !parent ? pid : (uint32_t)SYSTEM_CALL(SYS_getpid);
    struct region region = parent ? parent->region : (struct region){0};
    if (parent && parent->has_collector && is_in_hook)
        follows &= move_region(&region);
    open_gate(parent && follows ? follow_fork(parent, region) : NULL);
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
