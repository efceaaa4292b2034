#include "runtime/python/parking.h"

enum { SLOT_BITS = 12, PARKS_SINCE = 13, MOST_FRAME_BYTES = 1024 };

static const void *_Atomic parked[1 << SLOT_BITS];

static const void *_Atomic *slot_of(const void *semaphore)
{
    return &parked[hash_top((uintptr_t)semaphore, 64 - SLOT_BITS)];
}

const void *parking_begin(const void *semaphore, struct caller caller)
{
    if (interpreter.is_known && interpreter.layout.minor >= PARKS_SINCE &&
        code_range_holds(interpreter.code, caller.pc) &&
        (uintptr_t)semaphore - caller.sp < MOST_FRAME_BYTES)
        *slot_of(semaphore) = semaphore;
    return parking_object(semaphore);
}

void parking_end(const void *semaphore)
{
    if (interpreter.is_known && *slot_of(semaphore) == semaphore)
        *slot_of(semaphore) = NULL;
}

// In the parking lot's entry, the address that it waits on comes just before the semaphore.
const void *parking_object(const void *semaphore)
{
    bool is_parked = interpreter.is_known && *slot_of(semaphore) == semaphore;
    return (is_parked ? ((const void *const *)semaphore)[-1] : NULL) ?: semaphore;
}
