// The functions behind the macros of TracyC.h, under TRACY_ENABLE. Those with Tracy's names are the
// ones that its manual offers to interpreters and bindings.
#ifndef HOLDUP_TRACY_FUNCTIONS_H
#define HOLDUP_TRACY_FUNCTIONS_H

#include "common.h"

// NOLINTBEGIN(bugprone-reserved-identifier): these names are Tracy's.
struct ___tracy_source_location_data {
    const char *name;
    const char *function;
    const char *file;
    uint32_t line;
    uint32_t color;
};

typedef struct ___tracy_c_zone_context {
    struct holdup_zone open;
    int32_t active;
    int32_t reserved;
} TracyCZoneCtx;

typedef struct holdup_lock_proxy *TracyCLockCtx;
typedef struct holdup_lock_proxy *TracyCSharedLockCtx;

HOLDUP_INLINE_ TracyCZoneCtx holdup_tracy_begin_(const struct holdup_location *location,
                                                 int32_t depth, int32_t active)
{
    TracyCZoneCtx zone = {{0, 0}, active, 0};
    if (active)
        zone.open = holdup_zone_begin_static(location, holdup_tracy_flags_(depth));
    return zone;
}

HOLDUP_INLINE_ TracyCZoneCtx ___tracy_emit_zone_begin_callstack(
    const struct ___tracy_source_location_data *source, int32_t depth, int32_t active)
{
    // Only the library reads it, and the two types have one layout.
    return holdup_tracy_begin_(HOLDUP_REINTERPRET_(const struct holdup_location *, source), depth,
                               active);
}

HOLDUP_INLINE_ TracyCZoneCtx
___tracy_emit_zone_begin(const struct ___tracy_source_location_data *source, int32_t active)
{
    return ___tracy_emit_zone_begin_callstack(source, 0, active);
}

HOLDUP_INLINE_ uint64_t ___tracy_alloc_srcloc_name(uint32_t line, const char *file,
                                                   size_t file_length, const char *function,
                                                   size_t function_length, const char *name,
                                                   size_t name_length, uint32_t color)
{
    const struct holdup_sized_location location = {name, name_length, function, function_length,
                                                   file, file_length, line,     color};
    const struct holdup_table *table = holdup_find_();
    return table ? table->locate(&location) : 0;
}

HOLDUP_INLINE_ uint64_t ___tracy_alloc_srcloc(uint32_t line, const char *file, size_t file_length,
                                              const char *function, size_t function_length,
                                              uint32_t color)
{
    return ___tracy_alloc_srcloc_name(line, file, file_length, function, function_length,
                                      HOLDUP_NULL_, 0, color);
}

HOLDUP_INLINE_ TracyCZoneCtx ___tracy_emit_zone_begin_alloc_callstack(uint64_t located,
                                                                      int32_t depth, int32_t active)
{
    const struct holdup_table *table = holdup_find_();
    TracyCZoneCtx zone = {{0, 0}, active, 0};
    if (table && active)
        zone.open = table->zone_begin_located(located, holdup_tracy_flags_(depth));
    return zone;
}

HOLDUP_INLINE_ TracyCZoneCtx ___tracy_emit_zone_begin_alloc(uint64_t located, int32_t active)
{
    return ___tracy_emit_zone_begin_alloc_callstack(located, 0, active);
}

HOLDUP_INLINE_ void ___tracy_emit_zone_end(TracyCZoneCtx zone)
{
    holdup_zone_end(zone.open);
}

HOLDUP_INLINE_ void ___tracy_emit_zone_text(TracyCZoneCtx zone, const char *text, size_t length)
{
    if (zone.open.id)
        holdup_zone_text_sized(text, length);
}

HOLDUP_INLINE_ void ___tracy_emit_zone_name(TracyCZoneCtx zone, const char *name, size_t length)
{
    if (zone.open.id)
        holdup_zone_name_sized(name, length);
}

HOLDUP_INLINE_ void ___tracy_emit_zone_color(TracyCZoneCtx zone, uint32_t color)
{
    if (zone.open.id)
        holdup_zone_color(color);
}

HOLDUP_INLINE_ void ___tracy_emit_zone_value(TracyCZoneCtx zone, uint64_t value)
{
    if (zone.open.id)
        holdup_zone_value(value);
}
// NOLINTEND(bugprone-reserved-identifier)

__attribute__((__format__(__printf__, 3, 4))) static inline void
holdup_tracy_format_(TracyCZoneCtx zone, unsigned use, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (zone.open.id)
        holdup_format_(use, format, arguments);
    va_end(arguments);
}

HOLDUP_INLINE_ TracyCLockCtx holdup_tracy_lock_create_(const char *name)
{
    const struct holdup_table *table = holdup_find_();
    TracyCLockCtx proxy = table ? table->proxy_create() : HOLDUP_NULL_;
    holdup_tracy_lock_name_(proxy, name, HOLDUP_TERMINATED);
    return proxy;
}

HOLDUP_INLINE_ void holdup_tracy_lock_destroy_(TracyCLockCtx proxy)
{
    HOLDUP_CALL_(proxy_destroy(proxy));
}

// True, since Tracy's callers take the next step only if it is.
HOLDUP_INLINE_ int32_t holdup_tracy_before_lock_(TracyCLockCtx proxy, unsigned flags)
{
    holdup_tracy_step_(proxy, HOLDUP_STEP_WAIT, flags);
    return 1;
}

#endif
