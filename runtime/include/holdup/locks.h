// Names for locks, and locks that the hooks cannot see. Part of <holdup.h>.
//
// A lock is its address. The hooks already record pthread and C11 locks, and whatever is built on
// them: name and mark those, but do not announce their waits, obtains and releases.
#ifndef HOLDUP_LOCKS_H
#define HOLDUP_LOCKS_H

#include "lookup.h"

// Says which place in the source the calling thread's current hold of the lock stands for.
#define HOLDUP_LOCK_MARK(lock) HOLDUP_MARK_(__COUNTER__, lock)
#define HOLDUP_MARK_(tag, lock)                          \
    do {                                                 \
        HOLDUP_SITE_(tag, HOLDUP_NULL_, 0);              \
        holdup_lock_mark(lock, &HOLDUP_SITE_NAME_(tag)); \
    } while (0)

#define HOLDUP_STEP_(lock, step, flags) HOLDUP_CALL_(lock_step(HOLDUP_ADDRESS_(lock), step, flags))

// The location must never change or be freed.
HOLDUP_INLINE_ void holdup_lock_mark(const volatile void *lock,
                                     const struct holdup_location *location)
{
    HOLDUP_CALL_(lock_mark(HOLDUP_ADDRESS_(lock), location));
}

// Call it after the lock is initialised. Locks of one name are reported together.
HOLDUP_INLINE_ HOLDUP_UNREAD_ void holdup_lock_name_sized(const volatile void *lock,
                                                          const char *name, size_t length)
{
    HOLDUP_CALL_(lock_name(HOLDUP_ADDRESS_(lock), name, length));
}

HOLDUP_INLINE_ HOLDUP_UNREAD_ void holdup_lock_name(const volatile void *lock, const char *name)
{
    holdup_lock_name_sized(lock, name, HOLDUP_TERMINATED);
}

// Before blocking or spinning. Leave it out where the lock is known to be free.
HOLDUP_INLINE_ void holdup_lock_wait(const volatile void *lock)
{
    HOLDUP_STEP_(lock, HOLDUP_STEP_WAIT, 0);
}

// Just after taking the lock. Ends the wait, if there was one.
HOLDUP_INLINE_ void holdup_lock_obtain(const volatile void *lock)
{
    HOLDUP_STEP_(lock, HOLDUP_STEP_OBTAIN, 0);
}

// The same, after a call that could not have blocked, and so cannot be part of a deadlock.
HOLDUP_INLINE_ void holdup_lock_obtain_tried(const volatile void *lock)
{
    HOLDUP_STEP_(lock, HOLDUP_STEP_OBTAIN, HOLDUP_LOCK_TRIED);
}

// Just before letting go of the lock.
HOLDUP_INLINE_ void holdup_lock_release(const volatile void *lock)
{
    HOLDUP_STEP_(lock, HOLDUP_STEP_RELEASE, 0);
}

// The same four, for a reader of a lock that several threads can hold at once.
HOLDUP_INLINE_ void holdup_lock_wait_shared(const volatile void *lock)
{
    HOLDUP_STEP_(lock, HOLDUP_STEP_WAIT, HOLDUP_LOCK_SHARED);
}

HOLDUP_INLINE_ void holdup_lock_obtain_shared(const volatile void *lock)
{
    HOLDUP_STEP_(lock, HOLDUP_STEP_OBTAIN, HOLDUP_LOCK_SHARED);
}

HOLDUP_INLINE_ void holdup_lock_obtain_shared_tried(const volatile void *lock)
{
    HOLDUP_STEP_(lock, HOLDUP_STEP_OBTAIN, HOLDUP_LOCK_SHARED | HOLDUP_LOCK_TRIED);
}

HOLDUP_INLINE_ void holdup_lock_release_shared(const volatile void *lock)
{
    HOLDUP_STEP_(lock, HOLDUP_STEP_RELEASE, HOLDUP_LOCK_SHARED);
}

// Ends a wait of either kind without the lock, as after a timeout.
HOLDUP_INLINE_ void holdup_lock_give_up(const volatile void *lock)
{
    HOLDUP_STEP_(lock, HOLDUP_STEP_GIVE_UP, 0);
}

// The lock is gone, with its name: whatever comes to this address next is another lock.
HOLDUP_INLINE_ void holdup_lock_forget(const volatile void *lock)
{
    HOLDUP_STEP_(lock, HOLDUP_STEP_FORGET, 0);
}

#endif
