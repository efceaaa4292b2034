// Code written for Tracy's C header.
#include <tracy/TracyC.h>

#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
TracyCLockCtx over_a_mutex, over_nothing;

static void zones(void)
{
    TracyCZone(whole, 1);
    TracyCZoneNC(named, "named", 0xff, 1);
    TracyCZoneText(named, "text!", 4);
    TracyCZoneTextF(named, "%d pears", 2);
    TracyCZoneValue(named, 9);
    TracyCZoneEnd(named);
    TracyCZoneNS(hidden, "hidden", 8, 0);
    TracyCZoneName(hidden, "lost", 4);
    TracyCZoneEnd(hidden);
#ifdef TRACY_ENABLE
    uint64_t source = ___tracy_alloc_srcloc_name(3, "a.py", 4, "run", 3, "scripted", 8, 0);
    ___tracy_emit_zone_end(___tracy_emit_zone_begin_alloc(source, 1));
#endif
    TracyCZoneEnd(whole);
}

static void locks(void)
{
    TracyCLockAnnounce(over_a_mutex);
    TracyCSharedLockAnnounce(over_nothing);
    for (int round = 0; round < 4; round++) {
        TracyCLockBeforeLock(over_a_mutex);
        pthread_mutex_lock(&mutex);
        TracyCLockAfterLock(over_a_mutex);
        TracyCLockMark(over_a_mutex);
        TracyCSharedLockBeforeSharedLock(over_nothing);
        TracyCSharedLockAfterSharedLock(over_nothing);
        TracyCSharedLockAfterSharedUnlock(over_nothing);
        pthread_mutex_unlock(&mutex);
        TracyCLockAfterUnlock(over_a_mutex);
    }
    TracyCLockTerminate(over_a_mutex);
    TracyCSharedLockTerminate(over_nothing);
}

int main(void)
{
    TracyCSetThreadName("c thread");
    zones();
    locks();
    TracyCFrameMark;
    TracyCPlotConfig("power", TracyPlotFormatWatt, 0, 1, 0);
    TracyCPlotF("power", 1.5F);
    TracyCPlotI("count", 3);
    TracyCMessageL("from c");
    TracyCAllocN(&mutex, 40, "c pool");
    TracyCFreeNS(&mutex, 4, "c pool");
    TracyCFiberEnter("c fiber");
    TracyCFiberLeave;
    return 0;
}
