#include "runtime/api/locks.h"

#include <errno.h>

#include "runtime/api/facts.h"
#include "runtime/api/store.h"
#include "runtime/api/zones.h"
#include "runtime/locks.h"

// The innermost announced wait, and the outermost one around it.
static _Thread_local uintptr_t awaited_lock, enclosing_lock;
// The proxy whose lock this thread is about to take, with this_thread.last_lock cleared.
static _Thread_local const struct holdup_lock_proxy *probed_proxy;

void api_lock_name(uintptr_t lock, const char *name, size_t length)
{
    facts_state(&(struct fact){EVENT_LOCK_NAME, lock, .name = api_text(name, length)});
}

static unsigned detail_of(unsigned flags)
{
    return (flags & HOLDUP_LOCK_SHARED ? LOCK_KIND_CUSTOM_SHARED | LOCK_SHARED : LOCK_KIND_CUSTOM) |
           (flags & HOLDUP_LOCK_TRIED ? LOCK_TRIED : 0);
}

static void forget(uintptr_t lock)
{
    facts_forget(EVENT_LOCK_NAME, lock);
    locks_note_reset(session_control(), (const void *)lock, LOCK_KIND_CUSTOM);
}

static void take_step(uintptr_t lock, unsigned step, unsigned flags, struct caller caller)
{
    const void *pointer = (const void *)lock;
    uint32_t control = session_control();
    bool has_waited = awaited_lock == lock || enclosing_lock == lock;
    if (step == HOLDUP_STEP_WAIT && !has_waited && control & CONTROL_ANY_LOCKS) {
        enclosing_lock = enclosing_lock ? enclosing_lock : awaited_lock;
        awaited_lock = lock;
        locks_note_wait(control, pointer, detail_of(flags), caller);
    } else if (step == HOLDUP_STEP_OBTAIN || step == HOLDUP_STEP_GIVE_UP) {
        awaited_lock = awaited_lock == lock ? enclosing_lock : awaited_lock;
        enclosing_lock = has_waited ? 0 : enclosing_lock;
        locks_note_outcome(control, pointer, detail_of(flags), has_waited,
                           step == HOLDUP_STEP_OBTAIN ? 0 : ETIMEDOUT, caller);
    } else if (step == HOLDUP_STEP_RELEASE) {
        locks_note_release(control, pointer, detail_of(flags), caller);
    } else if (step == HOLDUP_STEP_FORGET) {
        forget(lock);
    }
}

void api_lock_step(uintptr_t lock, unsigned step, unsigned flags)
{
    if (lock)
        take_step(lock, step, flags, CALLER);
}

void api_lock_mark(uintptr_t lock, const struct holdup_location *location)
{
    if (session_control() & CONTROL_LOCKS)
        API_RECORD(.type = EVENT_LOCK_MARK,
                   .lock_mark = {api_static_location(thread, location), lock});
}

struct holdup_lock_proxy *api_proxy_create(void)
{
    if (!store_lock())
        return NULL;
    struct holdup_lock_proxy *proxy = store_allocate(sizeof *proxy);
    store_unlock();
    return proxy;
}

static uintptr_t target_of(const struct holdup_lock_proxy *proxy)
{
    return __atomic_load_n(&proxy->target, __ATOMIC_RELAXED);
}

// The address that bears the proxy's name.
static uintptr_t lock_of(const struct holdup_lock_proxy *proxy)
{
    uintptr_t target = target_of(proxy);
    return target ? target : (uintptr_t)proxy;
}

void api_proxy_destroy(struct holdup_lock_proxy *proxy)
{
    if (!proxy)
        return;
    forget(lock_of(proxy));
    if (!store_lock())
        return;
    store_free(proxy, sizeof *proxy);
    store_unlock();
}

void api_proxy_name(struct holdup_lock_proxy *proxy, const char *name, size_t length)
{
    if (proxy)
        api_lock_name(lock_of(proxy), name, length);
}

void api_proxy_mark(struct holdup_lock_proxy *proxy, const struct holdup_location *location)
{
    if (proxy && target_of(proxy))
        api_lock_mark(target_of(proxy), location);
}

// A proxy stands for the hooked lock that was taken between its wait and its obtain, if one was.
static void find_target(struct holdup_lock_proxy *proxy, unsigned step, unsigned flags)
{
    if (!(session_control() & CONTROL_ANY_LOCKS) || this_thread.is_silent)
        return;
    if (step == HOLDUP_STEP_WAIT) {
        probed_proxy = proxy;
        this_thread.last_lock = 0;
    }
    uintptr_t hooked = this_thread.last_lock, unknown = 0;
    // Without a wait, the lock may have been taken before the recording began. Tracy's C macros
    // have none before a try, after which a hooked lock may be an older one.
    bool is_certain = probed_proxy == proxy || (flags & HOLDUP_LOCK_TRIED && !hooked);
    if (step != HOLDUP_STEP_OBTAIN || !is_certain)
        return;
    probed_proxy = NULL;
    if (__atomic_compare_exchange_n(&proxy->target, &unknown, hooked ? hooked : (uintptr_t)proxy,
                                    false, __ATOMIC_RELAXED, __ATOMIC_RELAXED) &&
        hooked) {
        facts_move(EVENT_LOCK_NAME, (uintptr_t)proxy, hooked);
        locks_note_reset(session_control(), proxy, LOCK_KIND_CUSTOM);
    }
}

// Exact mode can tell afterwards whether anybody was in the way. Light mode has to know at once.
static bool is_a_true_wait(const struct holdup_lock_proxy *proxy, unsigned flags)
{
    return !(flags & HOLDUP_LOCK_TRIED) && (session_control() & CONTROL_LOCKS ||
                                            __atomic_load_n(&proxy->holders, __ATOMIC_RELAXED));
}

static void count_holders(struct holdup_lock_proxy *proxy, unsigned step)
{
    if (step == HOLDUP_STEP_OBTAIN)
        __atomic_fetch_add(&proxy->holders, 1, __ATOMIC_RELAXED);
    else if (step == HOLDUP_STEP_RELEASE && __atomic_load_n(&proxy->holders, __ATOMIC_RELAXED))
        __atomic_fetch_sub(&proxy->holders, 1, __ATOMIC_RELAXED);
}

void api_proxy_step(struct holdup_lock_proxy *proxy, unsigned step, unsigned flags)
{
    if (!proxy)
        return;
    if (step == HOLDUP_STEP_FORGET) {
        forget(lock_of(proxy));
        return;
    }
    if (!target_of(proxy))
        find_target(proxy, step, flags);
    if (target_of(proxy) != (uintptr_t)proxy ||
        (step == HOLDUP_STEP_WAIT && !is_a_true_wait(proxy, flags)))
        return;
    take_step((uintptr_t)proxy, step, flags, CALLER);
    count_holders(proxy, step);
}
