// What Tracy.hpp and TracyC.h share.
#ifndef HOLDUP_TRACY_COMMON_H
#define HOLDUP_TRACY_COMMON_H

#ifndef TracyFunction
#define TracyFunction __func__
#endif
#ifndef TracyFile
#define TracyFile __FILE__
#endif
#ifndef TracyLine
#define TracyLine __LINE__
#endif
#ifndef TracyConcat
#define TracyConcatIndirect(left, right) left##right
#define TracyConcat(left, right) TracyConcatIndirect(left, right)
#endif

// A macro that does nothing without TRACY_ENABLE is defined once, through one of these.
#ifdef TRACY_ENABLE
#define HOLDUP_TRACY_(...) __VA_ARGS__
#define HOLDUP_TRACY_OR_(disabled, ...) __VA_ARGS__
#else
#define HOLDUP_TRACY_(...)
#define HOLDUP_TRACY_OR_(disabled, ...) disabled
#endif

#ifdef TRACY_ENABLE

#include "../../../holdup.h"

#ifndef TRACY_CALLSTACK
#define TRACY_CALLSTACK 0
#endif

#define HOLDUP_TRACY_SITE_(tag, name, color)                                  \
    static HOLDUP_CONSTANT_ struct holdup_location HOLDUP_SITE_NAME_(tag) = { \
        name, TracyFunction, TracyFile, TracyLine, color}

// Any depth asks for a stack: how deep stacks go is a setting of the recording.
HOLDUP_INLINE_ unsigned holdup_tracy_flags_(int32_t depth)
{
    return depth > 0 ? HOLDUP_CAST_(unsigned, HOLDUP_WITH_STACK) : 0U;
}

HOLDUP_INLINE_ void holdup_tracy_plot_configure_(const char *name, int format, int stepped,
                                                 int filled, uint32_t color)
{
    const char *const units[] = {HOLDUP_NULL_, "bytes", "percent", "watts"};
    const int style = (stepped ? HOLDUP_PLOT_STEPPED : 0) | (filled ? HOLDUP_PLOT_FILLED : 0);
    holdup_plot_configure(name, units[format & 3], HOLDUP_CAST_(unsigned, style), color);
}

// A fiber is the address of its name.
HOLDUP_INLINE_ void holdup_tracy_fiber_enter_(const char *name)
{
    HOLDUP_CALL_(fiber_enter(HOLDUP_ADDRESS_(name), name));
}

// Once the lock is known to be one that the hooks see, its steps need no call.
HOLDUP_INLINE_ void holdup_tracy_step_(struct holdup_lock_proxy *proxy, unsigned step,
                                       unsigned flags)
{
    const struct holdup_table *table = holdup_find_();
    if (table && proxy) {
        const uintptr_t target = __atomic_load_n(&proxy->target, __ATOMIC_RELAXED);
        if (!target || target == HOLDUP_ADDRESS_(proxy))
            table->proxy_step(proxy, step, flags);
        __asm__ __volatile__("");
    }
}

HOLDUP_INLINE_ void holdup_tracy_tried_(struct holdup_lock_proxy *proxy, int obtained,
                                        unsigned flags)
{
    if (obtained)
        holdup_tracy_step_(proxy, HOLDUP_STEP_OBTAIN, flags | HOLDUP_LOCK_TRIED);
}

HOLDUP_INLINE_ void holdup_tracy_lock_name_(struct holdup_lock_proxy *proxy, const char *name,
                                            size_t length)
{
    HOLDUP_CALL_(proxy_name(proxy, name, length));
}

HOLDUP_INLINE_ void holdup_tracy_lock_mark_(struct holdup_lock_proxy *proxy,
                                            const struct holdup_location *location)
{
    HOLDUP_CALL_(proxy_mark(proxy, location));
}

#endif

#endif
