// Finds the table of libholdup.so. Programs include <holdup.h> instead.
//
// The library carries an ELF note that points at its table. Unlike a weak symbol, a note is found
// from non-PIE executables too; unlike dlsym, looking for it neither allocates nor touches dlerror.
#ifndef HOLDUP_LOOKUP_H
#define HOLDUP_LOOKUP_H

#include "table.h"

#if !defined(HOLDUP_DISABLE) && !(defined(__linux__) && defined(__LP64__))
#define HOLDUP_DISABLE
#endif

#ifdef __cplusplus
#define HOLDUP_NULL_ nullptr
#define HOLDUP_CONSTANT_ constexpr
#define HOLDUP_CAST_(type, value) static_cast<type>(value)
#define HOLDUP_REINTERPRET_(type, value) reinterpret_cast<type>(value)
#else
#define HOLDUP_NULL_ NULL
#define HOLDUP_CONSTANT_ const
#define HOLDUP_CAST_(type, value) ((type)(value))
#define HOLDUP_REINTERPRET_(type, value) ((type)(value))
#endif

#define HOLDUP_INLINE_ static inline __attribute__((__always_inline__, __artificial__))
#define HOLDUP_FORMATTER_ static inline __attribute__((__format__(__printf__, 1, 2)))
#define HOLDUP_ADDRESS_(pointer) HOLDUP_REINTERPRET_(uintptr_t, pointer)
#define HOLDUP_PASTE_(left, right) left##right
#define HOLDUP_JOIN_(left, right) HOLDUP_PASTE_(left, right)

// Tells gcc that an address is only noted, so that it may be that of uninitialised memory.
#if defined(__GNUC__) && __GNUC__ >= 11 && !defined(__clang__)
#define HOLDUP_UNREAD_ __attribute__((__access__(__none__, 1)))
#else
#define HOLDUP_UNREAD_
#endif

// The empty statement after the call keeps it from becoming a jump, which would hide the caller.
#define HOLDUP_CALL_(call)                                         \
    do {                                                           \
        const struct holdup_table *holdup_found_ = holdup_find_(); \
        if (holdup_found_) {                                       \
            holdup_found_->call;                                   \
            __asm__ __volatile__("");                              \
        }                                                          \
    } while (0)

#ifdef HOLDUP_DISABLE

HOLDUP_INLINE_ const struct holdup_table *holdup_find_(void)
{
    return HOLDUP_NULL_;
}

#else

#ifdef __cplusplus
extern "C" {
#endif

// The parts of <link.h> that are needed, which a strict C mode would hide.
struct holdup_segment_ {
    uint32_t type, flags;
    uint64_t offset, address, physical_address, file_size, memory_size, alignment;
};

struct holdup_module_ {
    uintptr_t bias;
    const char *path;
    const struct holdup_segment_ *segments;
    uint16_t segment_count, padding[3];
};

struct holdup_note_ {
    uint32_t name_size, value_size, type;
};

extern int holdup_each_module_(int (*visit)(struct holdup_module_ *, size_t, void *),
                               void *result) __asm__("dl_iterate_phdr")
    __attribute__((__visibility__("default")));

// One for each module: the table's address, 0 where there is none, or 1 before the search.
extern uintptr_t holdup_state_;
// NOLINTNEXTLINE(misc-definitions-in-headers): weak, so the linker keeps one.
__attribute__((__weak__, __visibility__("hidden"))) uintptr_t holdup_state_ = 1;

#ifdef __cplusplus
}
#endif

// The note is named "holdup", its type is the table's version, and its value the table's distance.
static inline uintptr_t holdup_search_notes_(uintptr_t next, uintptr_t end)
{
    while (next + sizeof(struct holdup_note_) <= end) {
        const struct holdup_note_ *note = HOLDUP_REINTERPRET_(const struct holdup_note_ *, next);
        uintptr_t value = next + sizeof *note + ((note->name_size + 3UL) & ~3UL);
        next = value + ((note->value_size + 3UL) & ~3UL);
        if (next <= end && note->type == HOLDUP_TABLE_VERSION && note->name_size == 7 &&
            note->value_size == 4 && __builtin_memcmp(note + 1, "holdup", 7) == 0)
            return value + HOLDUP_CAST_(uintptr_t, *HOLDUP_REINTERPRET_(const int32_t *, value));
    }
    return 0;
}

static inline int holdup_search_module_(struct holdup_module_ *module, size_t size, void *result)
{
    const uint32_t note_segment = 4;
    uintptr_t *table = HOLDUP_CAST_(uintptr_t *, result);
    unsigned index;
    (void)size;
    for (index = 0; index < module->segment_count && !*table; index++) {
        const struct holdup_segment_ *segment = &module->segments[index];
        uintptr_t start = module->bias + segment->address;
        if (segment->type == note_segment && segment->alignment == 4)
            *table = holdup_search_notes_(start, start + segment->memory_size);
    }
    return *table != 0;
}

// A constructor, so that the loader's lock is not first taken in a signal handler or after a fork.
// NOLINTBEGIN(bugprone-signal-handler)
__attribute__((__constructor__, __cold__, __noinline__)) static void holdup_search_(void)
{
    uintptr_t table = 0;
    if (__atomic_load_n(&holdup_state_, __ATOMIC_RELAXED) != 1)
        return;
    holdup_each_module_(holdup_search_module_, &table);
    __atomic_store_n(&holdup_state_, table, __ATOMIC_RELAXED);
}

HOLDUP_INLINE_ const struct holdup_table *holdup_find_(void)
{
    uintptr_t state = __atomic_load_n(&holdup_state_, __ATOMIC_RELAXED);
    if (__builtin_expect(state == 0, 1))
        return HOLDUP_NULL_;
    if (__builtin_expect(state == 1, 0)) {
        holdup_search_();
        state = __atomic_load_n(&holdup_state_, __ATOMIC_RELAXED);
    }
    return HOLDUP_REINTERPRET_(const struct holdup_table *, state);
}
// NOLINTEND(bugprone-signal-handler)

#endif

#define HOLDUP_SITE_NAME_(tag) HOLDUP_JOIN_(holdup_site_, tag)
#define HOLDUP_SITE_(tag, name, color)                                        \
    static HOLDUP_CONSTANT_ struct holdup_location HOLDUP_SITE_NAME_(tag) = { \
        name, __func__, __FILE__, __LINE__, color}

HOLDUP_INLINE_ struct holdup_sized_location holdup_sized_(const struct holdup_location *location)
{
    const struct holdup_sized_location sized = {
        location->name, HOLDUP_TERMINATED, location->function, HOLDUP_TERMINATED,
        location->file, HOLDUP_TERMINATED, location->line,     location->color};
    return sized;
}

HOLDUP_INLINE_ void holdup_format_(unsigned use, const char *pattern, va_list arguments)
{
    HOLDUP_CALL_(format(use, pattern, arguments));
}

#endif
