// Frames, plots, messages, and the names of threads. Part of <holdup.h>.
#ifndef HOLDUP_MARKS_H
#define HOLDUP_MARKS_H

#include "lookup.h"

// A mark ends one frame and begins the next. Frames with gaps between them use START and END.
#define HOLDUP_FRAME_MARK() holdup_frame_mark(HOLDUP_NULL_)
#define HOLDUP_FRAME_MARK_NAMED(set) holdup_frame_mark(set)
#define HOLDUP_FRAME_START(set) holdup_frame_start(set)
#define HOLDUP_FRAME_END(set) holdup_frame_end(set)

// NULL is the default set.
HOLDUP_INLINE_ void holdup_frame_mark(const char *set)
{
    HOLDUP_CALL_(frame(set, HOLDUP_EDGE_MARK));
}

HOLDUP_INLINE_ void holdup_frame_start(const char *set)
{
    HOLDUP_CALL_(frame(set, HOLDUP_EDGE_START));
}

HOLDUP_INLINE_ void holdup_frame_end(const char *set)
{
    HOLDUP_CALL_(frame(set, HOLDUP_EDGE_END));
}

HOLDUP_INLINE_ void holdup_plot(const char *name, double value)
{
    HOLDUP_CALL_(plot_real(name, value));
}

HOLDUP_INLINE_ void holdup_plot_integer(const char *name, int64_t value)
{
    HOLDUP_CALL_(plot_integer(name, value));
}

// `unit` is any text, or NULL; reports scale "bytes", "percent", "watts" and "ns".
// `style` is a set of holdup_plot_style.
HOLDUP_INLINE_ void holdup_plot_configure(const char *name, const char *unit, unsigned style,
                                          uint32_t color)
{
    HOLDUP_CALL_(plot_configure(name, unit, style, color));
}

// `flags` is 0 or HOLDUP_WITH_STACK.
HOLDUP_INLINE_ void holdup_message_with(const char *characters, size_t length, uint32_t color,
                                        unsigned flags)
{
    HOLDUP_CALL_(text(HOLDUP_TEXT_MESSAGE, characters, length, color, flags));
}

HOLDUP_INLINE_ void holdup_message(const char *text)
{
    holdup_message_with(text, HOLDUP_TERMINATED, 0, 0);
}

HOLDUP_INLINE_ void holdup_message_sized(const char *text, size_t length)
{
    holdup_message_with(text, length, 0, 0);
}

HOLDUP_INLINE_ void holdup_message_colored(const char *text, uint32_t color)
{
    holdup_message_with(text, HOLDUP_TERMINATED, color, 0);
}

// Formats only while recording. Not for a signal handler.
HOLDUP_FORMATTER_ void holdup_messagef(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    holdup_format_(HOLDUP_TEXT_MESSAGE, format, arguments);
    va_end(arguments);
}

// A line about the program as a whole, such as its version.
HOLDUP_INLINE_ void holdup_app_info_sized(const char *characters, size_t length)
{
    HOLDUP_CALL_(text(HOLDUP_TEXT_APP_INFO, characters, length, 0, 0));
}

HOLDUP_INLINE_ void holdup_app_info(const char *text)
{
    holdup_app_info_sized(text, HOLDUP_TERMINATED);
}

// Names the calling thread in reports, but not for the kernel. Not for a signal handler.
HOLDUP_INLINE_ void holdup_thread_name(const char *name)
{
    HOLDUP_CALL_(text(HOLDUP_TEXT_THREAD_NAME, name, HOLDUP_TERMINATED, 0, 0));
}

#endif
