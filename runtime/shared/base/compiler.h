// Compiler hints and small macros that every part shares.
#pragma once

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define COLD __attribute__((cold, noinline))
#define EXPORT __attribute__((visibility("default")))
#define HIDDEN __attribute__((visibility("hidden")))
#define PRINTF_LIKE(format_index, first) __attribute__((format(printf, format_index, first)))
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))

// Any address will do. GCC drops a function that does nothing but prefetch, so this adds an effect.
#define PREFETCH(address) (__builtin_prefetch(address), __extension__({ __asm__ volatile(""); }))

// Takes the line at a constant offset away from other cores, so that a store need not wait for it.
#if defined(__x86_64__)
#define PREFETCH_FOR_WRITING(address, offset) \
    __asm__ volatile("prefetchw %c1(%0)" : : "r"(address), "i"(offset))
#else
#define PREFETCH_FOR_WRITING(address, offset) \
    __builtin_prefetch((const char *)(address) + (offset), 1)
#endif
