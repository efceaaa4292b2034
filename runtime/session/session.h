// This process's part in a recording. Safe in a hook, but for session_attach and session_detach.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "runtime/shared/wire/region.h"

// Never freed, because a thread that sleeps in a hook may outlive its recording.
struct session {
    struct region region;
    struct region_settings settings;
    uint32_t process, pid;
    bool has_collector;
    _Atomic uint32_t queueing; // Threads that wait for room.
    _Atomic bool is_stalled;   // A wait for room was in vain, and none has turned up since.
    _Atomic uint32_t announced_control; // The recording that has been told of this process.
    struct {
        _Atomic uint32_t polled_round;
        _Atomic uint32_t recorded_until; // The round after that of the last figures, or 0.
    } statistics;
};

#if defined(__x86_64__)
enum { LARGEST_PAGE = 4096 };
#else
enum { LARGEST_PAGE = 65536 };
#endif

// The kernel zeroes this page in every kind of forked child, which so reads CONTROL_UNSETTLED.
struct gate {
    _Alignas(LARGEST_PAGE) _Atomic uintptr_t control_offset; // From `unsettled_control`.
    _Atomic uint64_t serial;         // In the high half. A change makes each thread look again.
    struct session *_Atomic session; // NULL for none.
    _Atomic bool is_settling;
};

HIDDEN extern struct gate gate;
HIDDEN extern const _Atomic uint32_t unsettled_control;

// Starts recording if the process is preloaded, or carries on in a forked child.
uint32_t session_settle(void);

// Bits of `enum control`, perhaps CONTROL_UNSETTLED alone.
ALWAYS_INLINE uint32_t session_peek(void)
{
    uintptr_t word = (uintptr_t)&unsettled_control +
                     atomic_load_explicit(&gate.control_offset, memory_order_acquire);
    return atomic_load_explicit((_Atomic uint32_t *)word, memory_order_relaxed);
}

// Bits of `enum control`. From its first call on, the hooks can reach the real functions.
ALWAYS_INLINE uint32_t session_control(void)
{
    uint32_t control = session_peek();
    return UNLIKELY(control & CONTROL_UNSETTLED) ? session_settle() : control;
}

// The interposer supplies this. It runs first, perhaps on several threads at once.
void hooks_prepare(void);
// And this, which rebinds what cannot be exported, once a collector has the process.
void hooks_install(void);

// Records into a region that drain_create has laid out, and that stays mapped for good, though
// fresh zero pages may replace it after session_detach. Forked children follow only a collector.
bool session_attach(void *region, size_t size, uint32_t process, bool has_collector);
// The same, with a session that lasts for good.
bool session_open(struct session *session, void *region, size_t size, uint32_t process,
                  bool has_collector);
void session_detach(void);
// Whether a collector has this process, also in standby.
bool session_has_collector(void);

// Code was unloaded, so what threads remember by address is stale.
void session_invalidate_addresses(void);
// Before a fork, so that the collector waits for the child even if the parent exits at once.
void session_expect_fork(void);
// In a forked child. It does the kernel's part where that is missing, as it is under qemu-user.
void session_notice_fork(void);
