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
    uint32_t id; // 0 unless the zone is recorded.
    int32_t active;
    struct holdup_zone open;
} TracyCZoneCtx;

typedef struct holdup_lock_proxy *TracyCLockCtx;
typedef struct holdup_lock_proxy *TracyCSharedLockCtx;

HOLDUP_INLINE_ TracyCZoneCtx holdup_tracy_begin_(const struct holdup_location *location,
                                                 int32_t depth, int32_t active)
{
    TracyCZoneCtx zone = {0, active, {0, 0}};
    if (active)
        zone.open = holdup_zone_begin_static(location, holdup_tracy_flags_(depth));
    zone.id = HOLDUP_CAST_(uint32_t, zone.open.id);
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
    TracyCZoneCtx zone = {0, active, {0, 0}};
    if (table && active)
        zone.open = table->zone_begin_located(located, holdup_tracy_flags_(depth));
    zone.id = HOLDUP_CAST_(uint32_t, zone.open.id);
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

// These are macros, since Tracy's versions differ in the arguments that holdup has no use for.
// NOLINTBEGIN(bugprone-reserved-identifier)
// clang-format off
#define HOLDUP_TRACY_FIRST_(first, ...) first
#define HOLDUP_TRACY_FOURTH_(first, second, third, fourth, ...) fourth
#define HOLDUP_TRACY_SECOND_(first, second, ...) second
#define HOLDUP_TRACY_THIRD_(first, second, third, ...) third
#define HOLDUP_TRACY_LAST_(...) HOLDUP_TRACY_FOURTH_(__VA_ARGS__, HOLDUP_TRACY_THIRD_, \
    HOLDUP_TRACY_SECOND_, HOLDUP_TRACY_FIRST_, 0)(__VA_ARGS__, 0)

#define ___tracy_emit_memory_alloc(block, ...) holdup_alloc(block, HOLDUP_TRACY_FIRST_(__VA_ARGS__, 0))
#define ___tracy_emit_memory_alloc_callstack ___tracy_emit_memory_alloc
#define ___tracy_emit_memory_free(...) holdup_free(HOLDUP_TRACY_FIRST_(__VA_ARGS__, 0))
#define ___tracy_emit_memory_free_callstack ___tracy_emit_memory_free
#define ___tracy_emit_memory_alloc_named(block, size, ...) \
    holdup_alloc_named(block, size, HOLDUP_TRACY_LAST_(__VA_ARGS__))
#define ___tracy_emit_memory_alloc_callstack_named ___tracy_emit_memory_alloc_named
#define ___tracy_emit_memory_free_named(block, ...) \
    holdup_free_named(block, HOLDUP_TRACY_LAST_(__VA_ARGS__))
#define ___tracy_emit_memory_free_callstack_named ___tracy_emit_memory_free_named
#define ___tracy_emit_memory_discard(...) holdup_pool_drop(HOLDUP_TRACY_FIRST_(__VA_ARGS__, 0))
#define ___tracy_emit_memory_discard_callstack ___tracy_emit_memory_discard

#define ___tracy_emit_messageC(text, length, color, depth) \
    holdup_message_with(text, length, color, holdup_tracy_flags_(depth))
#define ___tracy_emit_message(text, length, depth) ___tracy_emit_messageC(text, length, 0, depth)
#define ___tracy_emit_messageLC(text, color, depth) \
    ___tracy_emit_messageC(text, HOLDUP_TERMINATED, color, depth)
#define ___tracy_emit_messageL(text, depth) ___tracy_emit_messageLC(text, 0, depth)
#define ___tracy_emit_logString(severity, color, depth, length, text) \
    ((void)(severity), ___tracy_emit_messageC(text, length, HOLDUP_CAST_(uint32_t, color), depth))
#define ___tracy_emit_logStringL(severity, color, depth, text) \
    ___tracy_emit_logString(severity, color, depth, HOLDUP_TERMINATED, text)
#define ___tracy_emit_message_appinfo holdup_app_info_sized

#define ___tracy_emit_zone_text_fmt(zone, ...) holdup_tracy_format_(zone, HOLDUP_TEXT_ZONE, __VA_ARGS__)
#define ___tracy_emit_zone_name_fmt(zone, ...) \
    holdup_tracy_format_(zone, HOLDUP_TEXT_ZONE_NAME, __VA_ARGS__)
#define ___tracy_emit_frame_mark holdup_frame_mark
#define ___tracy_emit_frame_mark_start holdup_frame_start
#define ___tracy_emit_frame_mark_end holdup_frame_end
#define ___tracy_emit_frame_image(image, width, height, offset, flip) \
    ((void)(image), (void)(width), (void)(height), (void)(offset), (void)(flip))
#define ___tracy_emit_plot holdup_plot
#define ___tracy_emit_plot_float(name, value) holdup_plot(name, HOLDUP_CAST_(double, value))
#define ___tracy_emit_plot_int holdup_plot_integer
#define ___tracy_emit_plot_config holdup_tracy_plot_configure_

#define ___tracy_announce_lockable_ctx(source) holdup_tracy_lock_create_((source)->name)
#define ___tracy_terminate_lockable_ctx holdup_tracy_lock_destroy_
#define ___tracy_before_lock_lockable_ctx(lock) holdup_tracy_before_lock_(lock, 0)
#define ___tracy_after_lock_lockable_ctx(lock) holdup_tracy_step_(lock, HOLDUP_STEP_OBTAIN, 0)
#define ___tracy_after_unlock_lockable_ctx(lock) holdup_tracy_step_(lock, HOLDUP_STEP_RELEASE, 0)
#define ___tracy_after_try_lock_lockable_ctx(lock, got) holdup_tracy_tried_(lock, got, 0)
#define ___tracy_mark_lockable_ctx(lock, source) \
    holdup_tracy_lock_mark_(lock, HOLDUP_REINTERPRET_(const struct holdup_location *, source))
#define ___tracy_custom_name_lockable_ctx holdup_tracy_lock_name_

#define ___tracy_fiber_enter holdup_tracy_fiber_enter_
#define ___tracy_fiber_leave holdup_fiber_leave
#define ___tracy_connected holdup_is_recording
// clang-format on
// NOLINTEND(bugprone-reserved-identifier)

#endif
