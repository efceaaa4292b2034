// A holder that takes the lock straight back, by turns from two functions, so that each wait spans
// many holds. The program lays its own record of the waits over that of the holds.
#include <holdup.h>
#include <stdatomic.h>

#include "tests/programs/locks/scenario.h"

enum { HOLDS = 100, WAITERS = 3, MOST_WAITS = 10000 };

struct span {
    uint64_t start, end;
};

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static struct span holds[HOLDS], waits[MOST_WAITS];
static size_t wait_count;
static atomic_bool is_done;

static void sleep_holding(struct span *hold, unsigned milliseconds)
{
    hold->start = now();
    pause_ms(milliseconds);
    hold->end = now();
}

STEP void hold_slowly(struct span *hold)
{
    pthread_mutex_lock(&queue_lock);
    HOLDUP_LOCK_MARK(&queue_lock);
    sleep_holding(hold, 6);
    pthread_mutex_unlock(&queue_lock);
}

STEP void hold_quickly(struct span *hold)
{
    pthread_mutex_lock(&queue_lock);
    sleep_holding(hold, 2);
    pthread_mutex_unlock(&queue_lock);
}

STEP void *poll_queue(void *unused)
{
    for (; !is_done; pause_ms(1)) {
        uint64_t begin = now();
        pthread_mutex_lock(&queue_lock);
        if (wait_count < MOST_WAITS)
            waits[wait_count++] = (struct span){begin, now()};
        pthread_mutex_unlock(&queue_lock);
    }
    return unused;
}

static uint64_t overlap(struct span a, struct span b)
{
    uint64_t from = a.start > b.start ? a.start : b.start, to = a.end < b.end ? a.end : b.end;
    return from < to ? to - from : 0;
}

int main(void)
{
    pthread_t threads[WAITERS];
    for (int index = 0; index < WAITERS; index++)
        threads[index] = start(poll_queue, NULL);
    for (int index = 0; index < HOLDS; index++)
        (index % 2 ? hold_quickly : hold_slowly)(&holds[index]);
    is_done = 1;
    for (int index = 0; index < WAITERS; index++)
        join(threads[index]);
    uint64_t blocked[2] = {0};
    for (int hold = 0; hold < HOLDS; hold++)
        for (size_t wait = 0; wait < wait_count; wait++)
            blocked[hold % 2] += overlap(holds[hold], waits[wait]);
    tell("hold_slowly", blocked[0]);
    tell("hold_quickly", blocked[1]);
    return 0;
}
