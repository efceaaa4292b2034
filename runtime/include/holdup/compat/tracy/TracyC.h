// Lets C that was written for Tracy record into holdup, with -DTRACY_ENABLE and no library.
// Frame images are accepted, and not recorded. A macro ends with a semicolon where Tracy's does.
#ifndef HOLDUP_TRACY_C_H
#define HOLDUP_TRACY_C_H

#include <stddef.h>
#include <stdint.h>

#include "common.h"

enum TracyPlotFormatEnum {
    TracyPlotFormatNumber,
    TracyPlotFormatMemory,
    TracyPlotFormatPercentage,
    TracyPlotFormatWatt
};

enum TracyMessageSeverity {
    TracyMessageSeverityTrace,
    TracyMessageSeverityDebug,
    TracyMessageSeverityInfo,
    TracyMessageSeverityWarning,
    TracyMessageSeverityError,
    TracyMessageSeverityFatal
};

// NOLINTNEXTLINE(bugprone-reserved-identifier): Tracy has it also without TRACY_ENABLE.
#define ___tracy_set_thread_name(name) HOLDUP_TRACY_OR_((void)(name), holdup_thread_name(name))

#ifdef TRACY_ENABLE
#include "functions.h"
#else
typedef const void *TracyCZoneCtx;
typedef const void *TracyCLockCtx;
typedef const void *TracyCSharedLockCtx;
#define TracyCLockCtx(lock)
#define TracyCSharedLockCtx(lock)
#endif

// clang-format off
#define HOLDUP_TRACY_C_ZONE_(tag, zone, name, color, depth, active) \
    HOLDUP_TRACY_SITE_(tag, name, color); \
    TracyCZoneCtx zone = holdup_tracy_begin_(&HOLDUP_SITE_NAME_(tag), depth, active)
#define HOLDUP_TRACY_C_MARK_(tag, lock) \
    do { \
        HOLDUP_TRACY_SITE_(tag, HOLDUP_NULL_, 0); \
        holdup_tracy_lock_mark_(lock, &HOLDUP_SITE_NAME_(tag)); \
    } while (0)

// In Tracy's names, N adds a name, C a colour, S a stack's depth and F a format.
#define TracyCZoneNCS(zone, name, color, depth, active) \
    HOLDUP_TRACY_(HOLDUP_TRACY_C_ZONE_(__COUNTER__, zone, name, color, depth, active);)
#define TracyCZoneNS(zone, name, depth, active) TracyCZoneNCS(zone, name, 0, depth, active)
#define TracyCZoneCS(zone, color, depth, active) \
    TracyCZoneNCS(zone, HOLDUP_NULL_, color, depth, active)
#define TracyCZoneS(zone, depth, active) TracyCZoneCS(zone, 0, depth, active)
#define TracyCZoneNC(zone, name, color, active) \
    TracyCZoneNCS(zone, name, color, TRACY_CALLSTACK, active)
#define TracyCZoneN(zone, name, active) TracyCZoneNC(zone, name, 0, active)
#define TracyCZoneC(zone, color, active) TracyCZoneNC(zone, HOLDUP_NULL_, color, active)
#define TracyCZone(zone, active) TracyCZoneC(zone, 0, active)

#define TracyCZoneEnd(zone) HOLDUP_TRACY_(___tracy_emit_zone_end(zone);)
#define TracyCZoneText(zone, text, length) \
    HOLDUP_TRACY_(___tracy_emit_zone_text(zone, text, length);)
#define TracyCZoneName(zone, name, length) \
    HOLDUP_TRACY_(___tracy_emit_zone_name(zone, name, length);)
#define TracyCZoneTextF(zone, ...) \
    HOLDUP_TRACY_(holdup_tracy_format_(zone, HOLDUP_TEXT_ZONE, __VA_ARGS__);)
#define TracyCZoneNameF(zone, ...) \
    HOLDUP_TRACY_(holdup_tracy_format_(zone, HOLDUP_TEXT_ZONE_NAME, __VA_ARGS__);)
#define TracyCZoneColor(zone, color) HOLDUP_TRACY_(___tracy_emit_zone_color(zone, color);)
#define TracyCZoneValue(zone, value) HOLDUP_TRACY_(___tracy_emit_zone_value(zone, value);)

#define TracyCFrameMarkNamed(set) HOLDUP_TRACY_(holdup_frame_mark(set);)
#define TracyCFrameMarkStart(set) HOLDUP_TRACY_(holdup_frame_start(set);)
#define TracyCFrameMarkEnd(set) HOLDUP_TRACY_(holdup_frame_end(set);)
#define TracyCFrameMark TracyCFrameMarkNamed(HOLDUP_NULL_)
#define TracyCFrameImage(image, width, height, offset, flip) \
    HOLDUP_TRACY_((void)(image), (void)(width), (void)(height), (void)(offset), (void)(flip);)

#define TracyCPlot(name, value) HOLDUP_TRACY_(holdup_plot(name, value);)
#define TracyCPlotF(name, value) TracyCPlot(name, HOLDUP_CAST_(double, value))
#define TracyCPlotI(name, value) HOLDUP_TRACY_(holdup_plot_integer(name, value);)
#define TracyCPlotConfig(name, format, stepped, filled, color) \
    HOLDUP_TRACY_(holdup_tracy_plot_configure_(name, format, stepped, filled, color);)

#define TracyCAppInfo(text, length) HOLDUP_TRACY_(holdup_app_info_sized(text, length);)
#define TracyCMessageCS(text, length, color, depth) \
    HOLDUP_TRACY_(holdup_message_with(text, length, color, holdup_tracy_flags_(depth)))
#define TracyCMessageLCS(text, color, depth) TracyCMessageCS(text, HOLDUP_TERMINATED, color, depth)
#define TracyCMessageS(text, length, depth) TracyCMessageCS(text, length, 0, depth)
#define TracyCMessageLS(text, depth) TracyCMessageLCS(text, 0, depth)
#define TracyCMessageC(text, length, color) TracyCMessageCS(text, length, color, TRACY_CALLSTACK)
#define TracyCMessageLC(text, color) TracyCMessageLCS(text, color, TRACY_CALLSTACK)
#define TracyCMessage(text, length) TracyCMessageC(text, length, 0)
#define TracyCMessageL(text) TracyCMessageLC(text, 0)

// Memory events always have their stacks.
#define TracyCAlloc(pointer, size) HOLDUP_TRACY_(holdup_alloc(pointer, size))
#define TracyCFree(pointer) HOLDUP_TRACY_(holdup_free(pointer))
#define TracyCAllocN(pointer, size, pool) HOLDUP_TRACY_(holdup_alloc_named(pointer, size, pool))
#define TracyCFreeN(pointer, pool) HOLDUP_TRACY_(holdup_free_named(pointer, pool))
#define TracyCMemoryDiscard(pool) HOLDUP_TRACY_(holdup_pool_drop(pool);)
#define HOLDUP_TRACY_C_DEEP_(depth, call) HOLDUP_TRACY_(((void)(depth), call))
#define TracyCAllocS(pointer, size, depth) HOLDUP_TRACY_C_DEEP_(depth, TracyCAlloc(pointer, size))
#define TracyCFreeS(pointer, depth) HOLDUP_TRACY_C_DEEP_(depth, TracyCFree(pointer))
#define TracyCAllocNS(pointer, size, depth, pool) \
    HOLDUP_TRACY_C_DEEP_(depth, TracyCAllocN(pointer, size, pool))
#define TracyCFreeNS(pointer, depth, pool) HOLDUP_TRACY_C_DEEP_(depth, TracyCFreeN(pointer, pool))
#define TracyCMemoryDiscardS(pool, depth) HOLDUP_TRACY_C_DEEP_(depth, holdup_pool_drop(pool))
#define TracyCSecureAlloc TracyCAlloc
#define TracyCSecureFree TracyCFree
#define TracyCSecureAllocN TracyCAllocN
#define TracyCSecureFreeN TracyCFreeN
#define TracyCSecureAllocS TracyCAllocS
#define TracyCSecureFreeS TracyCFreeS
#define TracyCSecureAllocNS TracyCAllocNS
#define TracyCSecureFreeNS TracyCFreeNS
#define TracyCSecureMemoryDiscard TracyCMemoryDiscard
#define TracyCSecureMemoryDiscardS TracyCMemoryDiscardS

#define TracyCLockAnnounce(lock) HOLDUP_TRACY_((lock) = holdup_tracy_lock_create_(#lock);)
#define TracyCLockTerminate(lock) HOLDUP_TRACY_(holdup_tracy_lock_destroy_(lock);)
#define TracyCLockBeforeLock(lock) HOLDUP_TRACY_(holdup_tracy_before_lock_(lock, 0);)
#define TracyCLockAfterLock(lock) HOLDUP_TRACY_(holdup_tracy_step_(lock, HOLDUP_STEP_OBTAIN, 0);)
#define TracyCLockAfterUnlock(lock) HOLDUP_TRACY_(holdup_tracy_step_(lock, HOLDUP_STEP_RELEASE, 0);)
#define TracyCLockAfterTryLock(lock, got) HOLDUP_TRACY_(holdup_tracy_tried_(lock, got, 0);)
#define TracyCLockMark(lock) HOLDUP_TRACY_(HOLDUP_TRACY_C_MARK_(__COUNTER__, lock);)
#define TracyCLockCustomName(lock, name, length) \
    HOLDUP_TRACY_(holdup_tracy_lock_name_(lock, name, length);)

#define TracyCSharedLockAnnounce TracyCLockAnnounce
#define TracyCSharedLockTerminate TracyCLockTerminate
#define TracyCSharedLockBeforeLock TracyCLockBeforeLock
#define TracyCSharedLockAfterLock TracyCLockAfterLock
#define TracyCSharedLockAfterUnlock TracyCLockAfterUnlock
#define TracyCSharedLockAfterTryLock TracyCLockAfterTryLock
#define TracyCSharedLockMark TracyCLockMark
#define TracyCSharedLockCustomName TracyCLockCustomName
#define TracyCSharedLockBeforeSharedLock(lock) \
    HOLDUP_TRACY_(holdup_tracy_before_lock_(lock, HOLDUP_LOCK_SHARED);)
#define TracyCSharedLockAfterSharedLock(lock) \
    HOLDUP_TRACY_(holdup_tracy_step_(lock, HOLDUP_STEP_OBTAIN, HOLDUP_LOCK_SHARED);)
#define TracyCSharedLockAfterSharedUnlock(lock) \
    HOLDUP_TRACY_(holdup_tracy_step_(lock, HOLDUP_STEP_RELEASE, HOLDUP_LOCK_SHARED);)
#define TracyCSharedLockAfterTrySharedLock(lock, got) \
    HOLDUP_TRACY_(holdup_tracy_tried_(lock, got, HOLDUP_LOCK_SHARED);)

#define TracyCSetThreadName(name) ___tracy_set_thread_name(name);
#define TracyCFiberEnter(name) HOLDUP_TRACY_(holdup_tracy_fiber_enter_(name);)
#define TracyCFiberLeave HOLDUP_TRACY_(holdup_fiber_leave();)
#define TracyCIsConnected HOLDUP_TRACY_OR_(0, holdup_is_recording())
#define TracyCIsStarted HOLDUP_TRACY_OR_(0, 1)
#define TracyCBeginSamplingProfiling() 0
#define TracyCEndSamplingProfiling()
// clang-format on

#endif
