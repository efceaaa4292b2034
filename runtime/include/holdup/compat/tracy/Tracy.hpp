// Lets C++ that was written for Tracy record into holdup, with -DTRACY_ENABLE and no library.
// Frame images, parameters, sections and source callbacks are accepted, and not recorded.
#ifndef HOLDUP_TRACY_HPP
#define HOLDUP_TRACY_HPP

#include <stdint.h>
#include <string.h>

#include "colors.hpp"
#include "common.h"

#ifdef TRACY_ENABLE
#include "classes.hpp"
#endif

namespace tracy
{
inline void SetThreadName(const char *name)
{
    HOLDUP_TRACY_OR_((void)name, holdup_thread_name(name));
}

inline void SetThreadNameWithHint(const char *name, int32_t)
{
    SetThreadName(name);
}
} // namespace tracy

// clang-format off
#define HOLDUP_TRACY_ZONE_(tag, variable, name, color, depth, active) \
    HOLDUP_TRACY_SITE_(tag, name, color); \
    tracy::ScopedZone variable(&HOLDUP_SITE_NAME_(tag), depth, active)
#define HOLDUP_TRACY_TRANSIENT_(variable, name, color, depth, active) \
    tracy::ScopedZone variable(TracyLine, TracyFile, HOLDUP_TERMINATED, TracyFunction, \
                               HOLDUP_TERMINATED, name, HOLDUP_TERMINATED, uint32_t{0} | (color), \
                               depth, active)
#define HOLDUP_TRACY_MARK_(tag, variable) \
    do { \
        HOLDUP_TRACY_SITE_(tag, nullptr, 0); \
        (variable).Mark(&HOLDUP_SITE_NAME_(tag)); \
    } while (0)

// In Tracy's names, N adds a name, C a colour, S a stack's depth, V a variable and F a format.
#define ZoneNamedNCS(variable, name, color, depth, active) \
    HOLDUP_TRACY_(HOLDUP_TRACY_ZONE_(__COUNTER__, variable, name, color, depth, active))
#define ZoneNamedNS(variable, name, depth, active) ZoneNamedNCS(variable, name, 0, depth, active)
#define ZoneNamedCS(variable, color, depth, active) \
    ZoneNamedNCS(variable, nullptr, color, depth, active)
#define ZoneNamedS(variable, depth, active) ZoneNamedNCS(variable, nullptr, 0, depth, active)
#define ZoneNamedNC(variable, name, color, active) \
    ZoneNamedNCS(variable, name, color, TRACY_CALLSTACK, active)
#define ZoneNamedN(variable, name, active) ZoneNamedNC(variable, name, 0, active)
#define ZoneNamedC(variable, color, active) ZoneNamedNC(variable, nullptr, color, active)
#define ZoneNamed(variable, active) ZoneNamedNC(variable, nullptr, 0, active)

#define ZoneTransientNS(variable, name, depth, active) \
    HOLDUP_TRACY_(HOLDUP_TRACY_TRANSIENT_(variable, name, 0U, depth, active))
#define ZoneTransientNC(variable, name, color, active) \
    HOLDUP_TRACY_(HOLDUP_TRACY_TRANSIENT_(variable, name, color, TRACY_CALLSTACK, active))
#define ZoneTransientS(variable, depth, active) ZoneTransientNS(variable, nullptr, depth, active)
#define ZoneTransientN(variable, name, active) ZoneTransientNC(variable, name, 0U, active)
#define ZoneTransient(variable, active) ZoneTransientN(variable, nullptr, active)

// These bring their own semicolon, as Tracy's do. An inner scope's zone hides an outer one.
#define ZoneScopedNCS(name, color, depth) HOLDUP_TRACY_( \
    _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wshadow\"") \
    HOLDUP_TRACY_ZONE_(__COUNTER__, ___tracy_scoped_zone, name, color, depth, true); \
    _Pragma("GCC diagnostic pop"))
#define ZoneScopedNS(name, depth) ZoneScopedNCS(name, 0, depth)
#define ZoneScopedCS(color, depth) ZoneScopedNCS(nullptr, color, depth)
#define ZoneScopedS(depth) ZoneScopedNCS(nullptr, 0, depth)
#define ZoneScopedNC(name, color) ZoneScopedNCS(name, color, TRACY_CALLSTACK)
#define ZoneScopedN(name) ZoneScopedNC(name, 0)
#define ZoneScopedC(color) ZoneScopedNC(nullptr, color)
#define ZoneScoped ZoneScopedNC(nullptr, 0)

#define ZoneTextV(variable, text, length) HOLDUP_TRACY_((variable).Text(text, length))
#define ZoneTextVF(variable, ...) HOLDUP_TRACY_((variable).TextFmt(__VA_ARGS__))
#define ZoneNameV(variable, name, length) HOLDUP_TRACY_((variable).Name(name, length))
#define ZoneNameVF(variable, ...) HOLDUP_TRACY_((variable).NameFmt(__VA_ARGS__))
#define ZoneColorV(variable, color) HOLDUP_TRACY_((variable).Color(color))
#define ZoneValueV(variable, value) HOLDUP_TRACY_((variable).Value(value))
#define ZoneIsActiveV(variable) HOLDUP_TRACY_OR_(false, (variable).IsActive())
#define ZoneText(text, length) ZoneTextV(___tracy_scoped_zone, text, length)
#define ZoneTextF(...) ZoneTextVF(___tracy_scoped_zone, __VA_ARGS__)
#define ZoneName(name, length) ZoneNameV(___tracy_scoped_zone, name, length)
#define ZoneNameF(...) ZoneNameVF(___tracy_scoped_zone, __VA_ARGS__)
#define ZoneColor(color) ZoneColorV(___tracy_scoped_zone, color)
#define ZoneValue(value) ZoneValueV(___tracy_scoped_zone, value)
#define ZoneIsActive ZoneIsActiveV(___tracy_scoped_zone)

#define FrameMarkNamed(set) HOLDUP_TRACY_(holdup_frame_mark(set))
#define FrameMarkStart(set) HOLDUP_TRACY_(holdup_frame_start(set))
#define FrameMarkEnd(set) HOLDUP_TRACY_(holdup_frame_end(set))
#define FrameMark FrameMarkNamed(nullptr)

#define LockableBase(type) HOLDUP_TRACY_OR_(type, tracy::Lockable<type>)
#define SharedLockableBase(type) HOLDUP_TRACY_OR_(type, tracy::SharedLockable<type>)
#define TracyLockableN(type, variable, name) LockableBase(type) variable HOLDUP_TRACY_({name})
#define TracySharedLockableN(type, variable, name) \
    SharedLockableBase(type) variable HOLDUP_TRACY_({name})
#define TracyLockable(type, variable) TracyLockableN(type, variable, #variable)
#define TracySharedLockable(type, variable) TracySharedLockableN(type, variable, #variable)
#define LockMark(variable) \
    HOLDUP_TRACY_OR_((void)(variable), HOLDUP_TRACY_MARK_(__COUNTER__, variable))
#define LockableName(variable, name, length) HOLDUP_TRACY_((variable).CustomName(name, length))

#define TracyPlot(name, value) HOLDUP_TRACY_(holdup_tracy_plot_(name, value))
#define TracyPlotConfig(name, format, stepped, filled, color) HOLDUP_TRACY_( \
    holdup_tracy_plot_configure_(name, static_cast<int>(format), stepped, filled, color))

#define TracyAppInfo(text, length) HOLDUP_TRACY_(holdup_app_info_sized(text, length))
#define TracyLogString(severity, color, depth, ...) \
    HOLDUP_TRACY_(((void)(severity), holdup_tracy_log_(color, depth, __VA_ARGS__)))
#define TracyMessageCS(text, length, color, depth) \
    HOLDUP_TRACY_(holdup_tracy_log_(color, depth, length, text))
#define TracyMessageLCS(text, color, depth) HOLDUP_TRACY_(holdup_tracy_log_(color, depth, text))
#define TracyMessageS(text, length, depth) TracyMessageCS(text, length, 0, depth)
#define TracyMessageLS(text, depth) TracyMessageLCS(text, 0, depth)
#define TracyMessageC(text, length, color) TracyMessageCS(text, length, color, TRACY_CALLSTACK)
#define TracyMessageLC(text, color) TracyMessageLCS(text, color, TRACY_CALLSTACK)
#define TracyMessage(text, length) TracyMessageC(text, length, 0)
#define TracyMessageL(text) TracyMessageLC(text, 0)

// Memory events always have their stacks.
#define TracyAlloc(pointer, size) HOLDUP_TRACY_(holdup_alloc(pointer, size))
#define TracyFree(pointer) HOLDUP_TRACY_(holdup_free(pointer))
#define TracyAllocN(pointer, size, pool) HOLDUP_TRACY_(holdup_alloc_named(pointer, size, pool))
#define TracyFreeN(pointer, pool) HOLDUP_TRACY_(holdup_free_named(pointer, pool))
#define TracyMemoryDiscard(pool) HOLDUP_TRACY_(holdup_pool_drop(pool))
#define HOLDUP_TRACY_DEEP_(depth, call) HOLDUP_TRACY_(((void)(depth), call))
#define TracyAllocS(pointer, size, depth) HOLDUP_TRACY_DEEP_(depth, TracyAlloc(pointer, size))
#define TracyFreeS(pointer, depth) HOLDUP_TRACY_DEEP_(depth, TracyFree(pointer))
#define TracyAllocNS(pointer, size, depth, pool) \
    HOLDUP_TRACY_DEEP_(depth, TracyAllocN(pointer, size, pool))
#define TracyFreeNS(pointer, depth, pool) HOLDUP_TRACY_DEEP_(depth, TracyFreeN(pointer, pool))
#define TracyMemoryDiscardS(pool, depth) HOLDUP_TRACY_DEEP_(depth, TracyMemoryDiscard(pool))
#define TracySecureAlloc TracyAlloc
#define TracySecureFree TracyFree
#define TracySecureAllocN TracyAllocN
#define TracySecureFreeN TracyFreeN
#define TracySecureAllocS TracyAllocS
#define TracySecureFreeS TracyFreeS
#define TracySecureAllocNS TracyAllocNS
#define TracySecureFreeNS TracyFreeNS
#define TracySecureMemoryDiscard TracyMemoryDiscard
#define TracySecureMemoryDiscardS TracyMemoryDiscardS

#define TracyFiberEnter(name) HOLDUP_TRACY_(holdup_tracy_fiber_enter_(name))
#define TracyFiberEnterHint(name, group) HOLDUP_TRACY_(holdup_tracy_fiber_enter_(name, group))
#define TracyFiberLeave HOLDUP_TRACY_(holdup_fiber_leave())

#define TracyIsConnected HOLDUP_TRACY_OR_(false, (holdup_is_recording() != 0))
#define TracyIsStarted HOLDUP_TRACY_OR_(false, true)
#define TracySetProgramName(name) HOLDUP_TRACY_(holdup_app_info(name))
#define TracyNoop HOLDUP_TRACY_((void)0)

#define TracyParamTypeInt 0
#define TracyParamTypeBool 1
#define TracyParamTypeTrigger 2
#define FrameImage(...) HOLDUP_TRACY_(holdup_tracy_ignore_(__VA_ARGS__))
#define TracySourceCallbackRegister(...) HOLDUP_TRACY_(holdup_tracy_ignore_(__VA_ARGS__))
#define TracyParameterRegister(...) HOLDUP_TRACY_(holdup_tracy_ignore_(__VA_ARGS__))
#define TracyParameterSetup(...) HOLDUP_TRACY_(holdup_tracy_ignore_(__VA_ARGS__))
#define TracySectionEnter(...) HOLDUP_TRACY_OR_(0, holdup_tracy_ignore_(__VA_ARGS__))
#define TracySectionEnterCategory(...) HOLDUP_TRACY_OR_(0, holdup_tracy_ignore_(__VA_ARGS__))
#define TracySectionLeave(...) HOLDUP_TRACY_(holdup_tracy_ignore_(__VA_ARGS__))
#define TracySectionSetup(...) HOLDUP_TRACY_(holdup_tracy_ignore_(__VA_ARGS__))
// clang-format on

#endif
