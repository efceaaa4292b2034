// The classes behind the macros of Tracy.hpp, under TRACY_ENABLE.
#ifndef HOLDUP_TRACY_CLASSES_HPP
#define HOLDUP_TRACY_CLASSES_HPP

#include "common.h"

#define HOLDUP_METHOD_ __attribute__((__always_inline__))

namespace tracy
{

using SourceLocationData = holdup_location;

enum class PlotFormatType : uint8_t { Number, Memory, Percentage, Watt };
enum class MessageSeverity : uint8_t { Trace, Debug, Info, Warning, Error, Fatal };

class ScopedZone
{
  public:
    HOLDUP_METHOD_ explicit ScopedZone(const SourceLocationData *location, int32_t depth = 0,
                                       bool active = true)
        : zone_(), active_(active)
    {
        if (active)
            zone_ = holdup_zone_begin_static(location, holdup_tracy_flags_(depth));
    }

    HOLDUP_METHOD_ ScopedZone(const SourceLocationData *location, bool active)
        : ScopedZone(location, 0, active)
    {
    }

    HOLDUP_METHOD_ ScopedZone(uint32_t line, const char *file, size_t file_length,
                              const char *function, size_t function_length, const char *name,
                              size_t name_length, uint32_t color, int32_t depth = 0,
                              bool active = true)
        : zone_(), active_(active)
    {
        const holdup_sized_location location = {name, name_length, function, function_length,
                                                file, file_length, line,     color};
        if (active)
            zone_ = holdup_zone_begin_sized(&location, holdup_tracy_flags_(depth));
    }

    HOLDUP_METHOD_ ScopedZone(uint32_t line, const char *file, size_t file_length,
                              const char *function, size_t function_length, const char *name,
                              size_t name_length, int32_t depth = 0, bool active = true)
        : ScopedZone(line, file, file_length, function, function_length, name, name_length, 0U,
                     depth, active)
    {
    }

    ScopedZone(const ScopedZone &) = delete;
    ScopedZone &operator=(const ScopedZone &) = delete;

    HOLDUP_METHOD_ ~ScopedZone()
    {
        holdup_zone_end(zone_);
    }

    HOLDUP_METHOD_ void Text(const char *text, size_t length) const
    {
        if (zone_.id)
            holdup_zone_text_sized(text, length);
    }

    __attribute__((__format__(__printf__, 2, 3))) void TextFmt(const char *format, ...) const
    {
        va_list arguments;
        va_start(arguments, format);
        if (zone_.id)
            holdup_format_(HOLDUP_TEXT_ZONE, format, arguments);
        va_end(arguments);
    }

    HOLDUP_METHOD_ void Name(const char *name, size_t length) const
    {
        if (zone_.id)
            holdup_zone_name_sized(name, length);
    }

    __attribute__((__format__(__printf__, 2, 3))) void NameFmt(const char *format, ...) const
    {
        va_list arguments;
        va_start(arguments, format);
        if (zone_.id)
            holdup_format_(HOLDUP_TEXT_ZONE_NAME, format, arguments);
        va_end(arguments);
    }

    HOLDUP_METHOD_ void Color(uint32_t color) const
    {
        if (zone_.id)
            holdup_zone_color(color);
    }

    HOLDUP_METHOD_ void Value(uint64_t value) const
    {
        if (zone_.id)
            holdup_zone_value(value);
    }

    HOLDUP_METHOD_ bool IsActive() const
    {
        return active_;
    }

  private:
    holdup_zone zone_;
    bool active_;
};

// The steps of one lock. At its first acquisition the library learns whether the hooks saw it: then
// that lock only gets the name, and otherwise each step is announced.
class LockableCtx
{
  public:
    explicit LockableCtx(const char *name) : proxy_()
    {
        CustomName(name, HOLDUP_TERMINATED);
    }

    explicit LockableCtx(const SourceLocationData *location)
        : LockableCtx(location->name ? location->name : location->function)
    {
    }

    LockableCtx(const LockableCtx &) = delete;
    LockableCtx &operator=(const LockableCtx &) = delete;

    ~LockableCtx()
    {
        HOLDUP_CALL_(proxy_step(&proxy_, HOLDUP_STEP_FORGET, 0));
    }

    HOLDUP_METHOD_ bool BeforeLock(unsigned flags = 0)
    {
        holdup_tracy_step_(&proxy_, HOLDUP_STEP_WAIT, flags);
        return true;
    }

    HOLDUP_METHOD_ void AfterLock(unsigned flags = 0)
    {
        holdup_tracy_step_(&proxy_, HOLDUP_STEP_OBTAIN, flags);
    }

    HOLDUP_METHOD_ void AfterTryLock(bool obtained, unsigned flags = 0)
    {
        holdup_tracy_tried_(&proxy_, obtained, flags);
    }

    HOLDUP_METHOD_ void AfterUnlock(unsigned flags = 0)
    {
        holdup_tracy_step_(&proxy_, HOLDUP_STEP_RELEASE, flags);
    }

    HOLDUP_METHOD_ bool BeforeLockShared()
    {
        return BeforeLock(HOLDUP_LOCK_SHARED);
    }

    HOLDUP_METHOD_ void AfterLockShared()
    {
        AfterLock(HOLDUP_LOCK_SHARED);
    }

    HOLDUP_METHOD_ void AfterTryLockShared(bool obtained)
    {
        AfterTryLock(obtained, HOLDUP_LOCK_SHARED);
    }

    HOLDUP_METHOD_ void AfterUnlockShared()
    {
        AfterUnlock(HOLDUP_LOCK_SHARED);
    }

    HOLDUP_METHOD_ void Mark(const SourceLocationData *location)
    {
        holdup_tracy_lock_mark_(&proxy_, location);
    }

    HOLDUP_METHOD_ void CustomName(const char *name, size_t length)
    {
        holdup_tracy_lock_name_(&proxy_, name, length);
    }

  private:
    holdup_lock_proxy proxy_;
};

using SharedLockableCtx = LockableCtx;

// A release is announced before the unlock, after which another thread may destroy the object.
template <class Lock> class Lockable
{
  public:
    explicit Lockable(const char *name) : lock_(), steps_(name) {}
    // NOLINTNEXTLINE(google-explicit-constructor): Tracy's converts.
    Lockable(const SourceLocationData *location) : lock_(), steps_(location) {}

    HOLDUP_METHOD_ void lock()
    {
        steps_.BeforeLock();
        lock_.lock();
        steps_.AfterLock();
    }

    HOLDUP_METHOD_ bool try_lock()
    {
        steps_.BeforeLock(HOLDUP_LOCK_TRIED);
        const bool obtained = lock_.try_lock();
        steps_.AfterTryLock(obtained);
        return obtained;
    }

    HOLDUP_METHOD_ void unlock()
    {
        steps_.AfterUnlock();
        lock_.unlock();
    }

    HOLDUP_METHOD_ void Mark(const SourceLocationData *location)
    {
        steps_.Mark(location);
    }

    HOLDUP_METHOD_ void CustomName(const char *name, size_t length)
    {
        steps_.CustomName(name, length);
    }

  protected:
    Lock lock_;
    LockableCtx steps_;
};

template <class Lock> class SharedLockable : public Lockable<Lock>
{
  public:
    using Lockable<Lock>::Lockable;

    HOLDUP_METHOD_ void lock_shared()
    {
        this->steps_.BeforeLockShared();
        this->lock_.lock_shared();
        this->steps_.AfterLockShared();
    }

    HOLDUP_METHOD_ bool try_lock_shared()
    {
        this->steps_.BeforeLock(HOLDUP_LOCK_TRIED);
        const bool obtained = this->lock_.try_lock_shared();
        this->steps_.AfterTryLockShared(obtained);
        return obtained;
    }

    HOLDUP_METHOD_ void unlock_shared()
    {
        this->steps_.AfterUnlockShared();
        this->lock_.unlock_shared();
    }
};

} // namespace tracy

HOLDUP_INLINE_ void holdup_tracy_plot_(const char *name, double value)
{
    holdup_plot(name, value);
}

HOLDUP_INLINE_ void holdup_tracy_plot_(const char *name, float value)
{
    holdup_plot(name, static_cast<double>(value));
}

template <class Integer> HOLDUP_INLINE_ void holdup_tracy_plot_(const char *name, Integer value)
{
    holdup_plot_integer(name, static_cast<int64_t>(value));
}

HOLDUP_INLINE_ void holdup_tracy_log_(uint32_t color, int32_t depth, size_t length,
                                      const char *text)
{
    holdup_message_with(text, length, color, holdup_tracy_flags_(depth));
}

HOLDUP_INLINE_ void holdup_tracy_log_(uint32_t color, int32_t depth, const char *text)
{
    holdup_tracy_log_(color, depth, HOLDUP_TERMINATED, text);
}

HOLDUP_INLINE_ void holdup_tracy_fiber_enter_(const char *name, int32_t group)
{
    holdup_tracy_fiber_enter_(name);
    holdup_fiber_hint(HOLDUP_ADDRESS_(name), group);
}

// For what holdup does not record: the arguments still count as used.
template <class... Arguments> HOLDUP_INLINE_ uint32_t holdup_tracy_ignore_(const Arguments &...)
{
    return 0;
}

#endif
