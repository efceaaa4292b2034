// Waits that never end, each for another reason, until the alarm ends the process.
// Expect: -- exited => abandoned_lock cache_lock evict exited
// Expect: --mode light -- exited => abandoned_lock cache_lock evict exited
// Expect: -- cancelled => abandoned_lock cache_lock refill cancelled
// Expect: -- condition => deadlock cache_lock is_loaded await_load load
// Expect: --mode light -- condition => deadlock cache_lock is_loaded await_load load
// Expect: -- stuck => long_hold refill never.ended last.seen.in.pause.under.refill
// Expect: --mode light -- stuck => long_hold refill never.ended last.seen.in.pause.under.refill
// Expect: --mode light -- chain => long_hold ^refill Related:\s+lock_both behind\s+refill
// Expect: -- idle => none
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#define FRAME __attribute__((noipa)) static

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t state_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t is_loaded = PTHREAD_COND_INITIALIZER;
static _Atomic int has_lock;

FRAME void *evict(void *unused)
{
    pthread_mutex_lock(&cache_lock);
    has_lock = 1;
    return unused;
}

FRAME void *refill(void *unused)
{
    pthread_mutex_lock(&cache_lock);
    has_lock = 1;
    pause();
    return unused;
}

FRAME void *sleep_on_condition(void *unused)
{
    pthread_mutex_lock(&state_lock);
    has_lock = 1;
    pthread_cond_wait(&is_loaded, &state_lock);
    return unused;
}

FRAME void *await_load(void *unused)
{
    pthread_mutex_lock(&cache_lock);
    pthread_mutex_lock(&state_lock);
    has_lock = 1;
    pthread_cond_wait(&is_loaded, &state_lock);
    return unused;
}

FRAME void *lock_both(void *unused)
{
    pthread_mutex_lock(&state_lock);
    has_lock = 2;
    pthread_mutex_lock(&cache_lock);
    return unused;
}

FRAME void queue_behind_waiter(void)
{
    pthread_t middle;
    pthread_create(&middle, NULL, lock_both, NULL);
    while (has_lock != 2)
        usleep(1000);
    pthread_mutex_lock(&state_lock);
}

FRAME void load(void)
{
    pthread_mutex_lock(&cache_lock);
    pthread_cond_signal(&is_loaded);
    pthread_mutex_unlock(&cache_lock);
}

int main(int count, char **arguments)
{
    const char *cause = arguments[count - 1];
    pthread_t other;
    pthread_create(&other, NULL,
                   !strcmp(cause, "exited")      ? evict
                   : !strcmp(cause, "condition") ? await_load
                   : !strcmp(cause, "idle")      ? sleep_on_condition
                                                 : refill,
                   NULL);
    while (!has_lock)
        usleep(1000);
    if (!strcmp(cause, "cancelled"))
        pthread_cancel(other);
    ualarm(800000, 0);
    if (!strcmp(cause, "idle"))
        pthread_join(other, NULL);
    if (!strcmp(cause, "chain"))
        queue_behind_waiter();
    load();
}
