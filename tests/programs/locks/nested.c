// A semaphore that is built on a spinlock, both announced. The wait for one holds a wait for the
// other.
#include <holdup.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "tests/programs/locks/scenario.h"

static atomic_bool spinlock, has_spun;
static int permits = 1;
static _Atomic uint64_t waiting_since;

static void lock(void)
{
    if (atomic_exchange(&spinlock, true)) {
        holdup_lock_wait(&spinlock);
        has_spun = true;
        while (atomic_exchange(&spinlock, true))
            pause_ms(1);
    }
    holdup_lock_obtain(&spinlock);
}

static void unlock(void)
{
    holdup_lock_release(&spinlock);
    spinlock = false;
}

static bool take_permit(void)
{
    lock();
    bool has_taken = permits > 0;
    permits -= has_taken;
    unlock();
    return has_taken;
}

STEP void *wait_for_permit(void *unused)
{
    holdup_lock_wait(&permits);
    waiting_since = now();
    while (!take_permit())
        pause_ms(1);
    holdup_lock_obtain(&permits);
    tell("waited", now() - waiting_since);
    holdup_lock_release(&permits);
    // An open wait would grow until the end.
    pause_ms(200);
    return unused;
}

STEP void semaphore(void)
{
    REQUIRE(take_permit());
    holdup_lock_obtain(&permits);
    lock();
    pthread_t thread = start(wait_for_permit, NULL);
    while (!has_spun)
        pause_ms(1);
    unlock();
    pause_ms(300);
    holdup_lock_release(&permits);
    lock();
    permits++;
    unlock();
    join(thread);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(semaphore), {0}};
    return run_scenario(scenarios, argc, argv);
}
