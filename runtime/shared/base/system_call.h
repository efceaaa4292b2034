// System calls that leave errno alone, are no cancellation points, and pass through no wrapper
// that a program could replace. They return a negative errno value on failure. Safe in a hook.
#pragma once

#include <linux/futex.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>

#include "runtime/shared/base/compiler.h"

// SYSTEM_CALL(name, up to six arguments)
#define SYSTEM_CALL(...) SYSTEM_CALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYSTEM_CALL_PADDED(number, a, b, c, d, e, f, ...) \
    system_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

ALWAYS_INLINE long system_call(long number, long a, long b, long c, long d, long e, long f)
{
#if defined(__x86_64__)
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
#elif defined(__aarch64__)
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
#else
#error "holdup runs on x86-64 and aarch64"
#endif
}

// Both work between processes.
static inline long futex_wait(_Atomic uint32_t *word, uint32_t expected, unsigned timeout_ms)
{
    struct timespec timeout = {timeout_ms / 1000, (long)(timeout_ms % 1000) * 1000000};
    return SYSTEM_CALL(SYS_futex, word, FUTEX_WAIT, expected, &timeout);
}

// Wakes those that have slept longest, and returns how many.
static inline long futex_wake(_Atomic uint32_t *word, uint32_t count)
{
    return SYSTEM_CALL(SYS_futex, word, FUTEX_WAKE, count);
}

static inline void futex_wake_all(_Atomic uint32_t *word)
{
    futex_wake(word, INT32_MAX);
}
