// One scenario for each lock finding. With HEALTHY set, each does the same work without its fault.
#include <stdbool.h>

#include "tests/programs/locks/scenario.h"

enum { WORKERS = 4 };

static pthread_mutex_t cache_lock, journal_lock, disk_lock;
static pthread_cond_t flushed;
static bool is_healthy;
static void *volatile escape;

static void run_workers(void *(*body)(void *))
{
    pthread_t threads[WORKERS];
    for (int index = 0; index < WORKERS; index++)
        threads[index] = start(body, NULL);
    for (int index = 0; index < WORKERS; index++)
        join(threads[index]);
}

STEP void *refresh_cache(void *unused)
{
    for (int round = 0; round < 5; round++) {
        pause_ms(is_healthy ? 20 : 1);
        pthread_mutex_lock(&cache_lock);
        if (!is_healthy)
            pause_ms(20);
        pthread_mutex_unlock(&cache_lock);
    }
    return unused;
}

STEP void long_hold(void)
{
    run_workers(refresh_cache);
}

static volatile int peeker_tid;

STEP void *peek_at_cache(void *unused)
{
    peeker_tid = gettid();
    pthread_mutex_lock(&cache_lock);
    pthread_mutex_unlock(&cache_lock);
    return unused;
}

STEP void single_hold(void)
{
    pthread_mutex_lock(&cache_lock);
    pthread_t peeker = start(peek_at_cache, NULL);
    await_sleep(&peeker_tid);
    pause_ms(300);
    pthread_mutex_unlock(&cache_lock);
    join(peeker);
}

STEP void *write_log(void *unused)
{
    pthread_mutex_t own_lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_t *lock = is_healthy ? &own_lock : &cache_lock;
    for (int round = 0; round < 100; round++) {
        pthread_mutex_lock(lock);
        usleep(300);
        pthread_mutex_unlock(lock);
        usleep(100);
    }
    return unused;
}

STEP void middling_hold(void)
{
    run_workers(write_log);
}

// Now and then a holder loses its CPU, as it would by chance, so that one core is enough.
static void work_briefly(int round)
{
    if (round % 200 == 0)
        usleep(200);
}

STEP void *count_hits(void *unused)
{
    pthread_mutex_t own_lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_t *lock = is_healthy ? &own_lock : &cache_lock;
    for (int round = 0; round < 30000; round++) {
        pthread_mutex_lock(lock);
        work_briefly(round);
        pthread_mutex_unlock(lock);
    }
    return unused;
}

STEP void hot_lock(void)
{
    run_workers(count_hits);
}

STEP void make_entry(void)
{
    free(escape = malloc(200));
}

STEP void *insert_entries(void *unused)
{
    for (int round = 0; round < 10000; round++) {
        if (is_healthy)
            make_entry();
        pthread_mutex_lock(&cache_lock);
        work_briefly(round * 2);
        if (!is_healthy)
            make_entry();
        pthread_mutex_unlock(&cache_lock);
    }
    return unused;
}

STEP void allocation_under_lock(void)
{
    run_workers(insert_entries);
}

static volatile int journal_writer, cache_writer, cache_reader;

static void take_in_turn(pthread_mutex_t *outer, pthread_mutex_t *inner, volatile int *tid)
{
    pthread_mutex_lock(outer);
    if (is_healthy)
        pthread_mutex_unlock(outer);
    *tid = gettid();
    pthread_mutex_lock(inner);
    pthread_mutex_unlock(inner);
    if (!is_healthy)
        pthread_mutex_unlock(outer);
}

STEP void *write_journal(void *unused)
{
    take_in_turn(&journal_lock, &disk_lock, &journal_writer);
    return unused;
}

STEP void *write_cache(void *unused)
{
    take_in_turn(&cache_lock, &journal_lock, &cache_writer);
    return unused;
}

STEP void *read_cache(void *unused)
{
    cache_reader = gettid();
    pthread_mutex_lock(&cache_lock);
    pthread_mutex_unlock(&cache_lock);
    return unused;
}

static pthread_t start_blocked(void *(*body)(void *), const volatile int *tid)
{
    pthread_t thread = start(body, NULL);
    if (is_healthy)
        pause_ms(10);
    else
        await_sleep(tid);
    return thread;
}

STEP void sync_disk(void)
{
    pthread_mutex_lock(&disk_lock);
    pthread_t threads[3];
    threads[0] = start_blocked(write_journal, &journal_writer);
    threads[1] = start_blocked(write_cache, &cache_writer);
    threads[2] = start_blocked(read_cache, &cache_reader);
    pause_ms(200);
    pthread_mutex_unlock(&disk_lock);
    for (int index = 0; index < 3; index++)
        join(threads[index]);
}

STEP void wait_chain(void)
{
    sync_disk();
}

STEP void await_flush(void)
{
    struct timespec deadline = deadline_in(CLOCK_REALTIME, 150);
    pthread_mutex_lock(&journal_lock);
    while (pthread_cond_timedwait(&flushed, &journal_lock, &deadline) == 0) {
    }
    pthread_mutex_unlock(&journal_lock);
}

STEP void lock_held_across_condition_wait(void)
{
    pthread_mutex_lock(&cache_lock);
    if (is_healthy)
        pthread_mutex_unlock(&cache_lock);
    pthread_t reader = start_blocked(read_cache, &cache_reader);
    await_flush();
    if (!is_healthy)
        pthread_mutex_unlock(&cache_lock);
    join(reader);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(long_hold),
        SCENARIO(single_hold),
        SCENARIO(middling_hold),
        SCENARIO(hot_lock),
        SCENARIO(allocation_under_lock),
        SCENARIO(wait_chain),
        SCENARIO(lock_held_across_condition_wait),
        {0},
    };
    is_healthy = getenv("HEALTHY");
    return run_scenario(scenarios, argc, argv);
}
