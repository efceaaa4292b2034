// Zones, which are named spans of one thread's or fiber's time, and fibers. Part of <holdup.h>.
#ifndef HOLDUP_ZONES_H
#define HOLDUP_ZONES_H

#include "lookup.h"

// These close at the end of their scope, however that is left, except by longjmp. (In C, an
// exception or a cancellation closes them only under -fexceptions.) Their arguments are constants.
#define HOLDUP_ZONE(name) HOLDUP_ZONE_WITH(name, 0, 0)
#define HOLDUP_ZONE_FUNCTION() HOLDUP_ZONE_WITH(HOLDUP_NULL_, 0, 0)
#define HOLDUP_ZONE_COLORED(name, color) HOLDUP_ZONE_WITH(name, color, 0)
#define HOLDUP_ZONE_WITH_STACK(name) HOLDUP_ZONE_WITH(name, 0, HOLDUP_WITH_STACK)
#define HOLDUP_ZONE_WITH(name, color, flags) HOLDUP_SCOPE_(__COUNTER__, name, color, flags)

// The same, with a name that is known only at run time.
#define HOLDUP_ZONE_DYNAMIC(name) \
    HOLDUP_SCOPED_(__COUNTER__) = holdup_zone_begin_at(name, __func__, __FILE__, __LINE__, 0, 0)

// Declares `variable`, a struct holdup_zone, for HOLDUP_ZONE_END.
#define HOLDUP_ZONE_BEGIN(variable, name) HOLDUP_BEGIN_(__COUNTER__, variable, name)
#define HOLDUP_ZONE_END(variable) holdup_zone_end(variable)

#define HOLDUP_SCOPED_(tag)                             \
    struct holdup_zone HOLDUP_JOIN_(holdup_scope_, tag) \
        __attribute__((__cleanup__(holdup_zone_leave_), __unused__))
#define HOLDUP_SCOPE_(tag, name, color, flags) \
    HOLDUP_SITE_(tag, name, color);            \
    HOLDUP_SCOPED_(tag) = holdup_zone_begin_static(&HOLDUP_SITE_NAME_(tag), flags)
#define HOLDUP_BEGIN_(tag, variable, name) \
    HOLDUP_SITE_(tag, name, 0);            \
    struct holdup_zone variable = holdup_zone_begin_static(&HOLDUP_SITE_NAME_(tag), 0)

// The fastest form. The location goes by its address, so it must never change or be freed.
HOLDUP_INLINE_ struct holdup_zone holdup_zone_begin_static(const struct holdup_location *location,
                                                           unsigned flags)
{
    const struct holdup_table *table = holdup_find_();
    const struct holdup_zone none = {0, 0};
    return table ? table->zone_begin(location, flags) : none;
}

// These three are for names and places that are made at run time, as an interpreter's are.
HOLDUP_INLINE_ struct holdup_zone
holdup_zone_begin_sized(const struct holdup_sized_location *location, unsigned flags)
{
    const struct holdup_table *table = holdup_find_();
    const struct holdup_zone none = {0, 0};
    return table ? table->zone_begin_sized(location, flags) : none;
}

HOLDUP_INLINE_ struct holdup_zone holdup_zone_begin_at(const char *name, const char *function,
                                                       const char *file, uint32_t line,
                                                       uint32_t color, unsigned flags)
{
    const struct holdup_location location = {name, function, file, line, color};
    const struct holdup_sized_location sized = holdup_sized_(&location);
    return holdup_zone_begin_sized(&sized, flags);
}

HOLDUP_INLINE_ struct holdup_zone holdup_zone_begin(const char *name)
{
    return holdup_zone_begin_at(name, HOLDUP_NULL_, HOLDUP_NULL_, 0, 0, 0);
}

// Zones end in the reverse of the order in which they began, on the same thread or fiber.
HOLDUP_INLINE_ void holdup_zone_end(struct holdup_zone zone)
{
    if (__builtin_expect(zone.id != 0, 0))
        HOLDUP_CALL_(zone_end(zone));
}

HOLDUP_INLINE_ void holdup_zone_leave_(const struct holdup_zone *zone)
{
    holdup_zone_end(*zone);
}

// The rest describe the innermost open zone. Texts add up; a name or a colour replaces the last.
HOLDUP_INLINE_ void holdup_zone_text_sized(const char *characters, size_t length)
{
    HOLDUP_CALL_(text(HOLDUP_TEXT_ZONE, characters, length, 0, 0));
}

HOLDUP_INLINE_ void holdup_zone_text(const char *text)
{
    holdup_zone_text_sized(text, HOLDUP_TERMINATED);
}

// Formats only while recording. Not for a signal handler.
HOLDUP_FORMATTER_ void holdup_zone_textf(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    holdup_format_(HOLDUP_TEXT_ZONE, format, arguments);
    va_end(arguments);
}

HOLDUP_INLINE_ void holdup_zone_name_sized(const char *name, size_t length)
{
    HOLDUP_CALL_(text(HOLDUP_TEXT_ZONE_NAME, name, length, 0, 0));
}

HOLDUP_INLINE_ void holdup_zone_name(const char *name)
{
    holdup_zone_name_sized(name, HOLDUP_TERMINATED);
}

HOLDUP_INLINE_ void holdup_zone_value(uint64_t value)
{
    HOLDUP_CALL_(zone_value(value));
}

HOLDUP_INLINE_ void holdup_zone_color(uint32_t color)
{
    HOLDUP_CALL_(zone_color(color));
}

// A fiber is what this returns (0 where holdup is absent), or any address of the caller's.
HOLDUP_INLINE_ uint64_t holdup_fiber_create(const char *name)
{
    const struct holdup_table *table = holdup_find_();
    return table ? table->fiber_create(name) : 0;
}

HOLDUP_INLINE_ void holdup_fiber_name(uint64_t fiber, const char *name)
{
    HOLDUP_CALL_(fiber_name(fiber, name));
}

// Reports keep the fibers of one group together.
HOLDUP_INLINE_ void holdup_fiber_hint(uint64_t fiber, int64_t group)
{
    HOLDUP_CALL_(fiber_hint(fiber, group));
}

// From here on this thread's zones belong to the fiber, and follow it to other threads.
HOLDUP_INLINE_ void holdup_fiber_enter(uint64_t fiber)
{
    HOLDUP_CALL_(fiber_enter(fiber, HOLDUP_NULL_));
}

// Back to the thread's own zones. Not needed between two fibers.
HOLDUP_INLINE_ void holdup_fiber_leave(void)
{
    HOLDUP_CALL_(fiber_leave());
}

// Lets go of the name and hint, which are otherwise kept for later recordings.
HOLDUP_INLINE_ void holdup_fiber_destroy(uint64_t fiber)
{
    HOLDUP_CALL_(fiber_destroy(fiber));
}

#endif
