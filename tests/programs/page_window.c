// Three nested zones and a wait, all of which last from before the message "inside" until after it.
// Then many locks are waited for twice, in two sets of frames: briefly, and for longer.
#include <holdup.h>

#include "tests/programs/locks/scenario.h"

enum { LOCKS = 20 };

static pthread_mutex_t locks[LOCKS + 1];
static volatile int waiter;

STEP void *take(void *lock)
{
    waiter = gettid();
    pthread_mutex_lock(lock);
    pthread_mutex_unlock(lock);
    return NULL;
}

STEP void keep_waiting(int number, int milliseconds)
{
    char name[16];
    snprintf(name, sizeof name, "lock %d", number);
    holdup_lock_name(&locks[number], name);
    pthread_mutex_lock(&locks[number]);
    waiter = 0;
    pthread_t thread = start(take, &locks[number]);
    await_sleep(&waiter);
    if (!number)
        holdup_message("inside");
    pause_ms(milliseconds);
    pthread_mutex_unlock(&locks[number]);
    join(thread);
}

int main(void)
{
    {
        HOLDUP_ZONE("outer");
        {
            HOLDUP_ZONE("middle");
            {
                HOLDUP_ZONE("inner");
                keep_waiting(0, 200);
            }
        }
    }
    for (int number = 1; number <= LOCKS; number++) {
        holdup_frame_start("brief");
        keep_waiting(number, 0);
        holdup_frame_end("brief");
        holdup_frame_start("long");
        keep_waiting(number, 30 - number);
        holdup_frame_end("long");
    }
    return 0;
}
