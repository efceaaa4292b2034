// Waits and holds whose right figures the program measures itself.
#include <errno.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <threads.h>

#include "tests/programs/locks/scenario.h"

struct waiter {
    volatile int tid;
    uint64_t since;
    pthread_t thread;
};

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t index_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_mutex_t *contested = &table_lock;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct waiter waiters[1000];
static void *volatile escape;

STEP void *wait_in_line(void *argument)
{
    struct waiter *self = argument;
    self->since = now();
    self->tid = gettid();
    pthread_mutex_lock(contested);
    pthread_mutex_unlock(contested);
    return NULL;
}

// Returns the time that the waiters have spent in all.
static uint64_t keep_waiting(void *(*body)(void *), size_t count, unsigned milliseconds)
{
    for (size_t index = 0; index < count; index++) {
        waiters[index].tid = 0;
        waiters[index].thread = start(body, &waiters[index]);
    }
    for (size_t index = 0; index < count; index++)
        await_sleep(&waiters[index].tid);
    pause_ms(milliseconds);
    uint64_t blocked = 0, end = now();
    for (size_t index = 0; index < count; index++)
        blocked += end - waiters[index].since;
    return blocked;
}

static void join_waiters(size_t count)
{
    for (size_t index = 0; index < count; index++)
        join(waiters[index].thread);
}

STEP void hold_for_ten(void)
{
    pthread_mutex_lock(&table_lock);
    uint64_t blocked = keep_waiting(wait_in_line, 10, 200);
    pthread_mutex_unlock(&table_lock);
    tell("hold_for_ten", blocked);
    join_waiters(10);
}

STEP void hold_for_one(void)
{
    pthread_mutex_lock(&table_lock);
    uint64_t blocked = keep_waiting(wait_in_line, 1, 200);
    pthread_mutex_unlock(&table_lock);
    tell("hold_for_one", blocked);
    join_waiters(1);
}

STEP void ten_to_one(void)
{
    hold_for_ten();
    hold_for_one();
}

STEP void thousand_threads(void)
{
    pthread_mutex_lock(&table_lock);
    keep_waiting(wait_in_line, 1000, 1);
    pthread_mutex_unlock(&table_lock);
    join_waiters(1000);
}

STEP void *write_index(void *argument)
{
    struct waiter *self = argument;
    self->since = now();
    self->tid = gettid();
    pthread_rwlock_wrlock(&index_lock);
    pthread_rwlock_unlock(&index_lock);
    return NULL;
}

static sem_t entered, may_leave;
static uint64_t left_at;

STEP void *read_briefly(void *unused)
{
    pthread_rwlock_rdlock(&index_lock);
    sem_post(&entered);
    sem_wait(&may_leave);
    left_at = now();
    pthread_rwlock_unlock(&index_lock);
    return unused;
}

STEP void readers(void)
{
    pthread_t reader = start(read_briefly, NULL);
    sem_wait(&entered);
    pthread_rwlock_rdlock(&index_lock);
    keep_waiting(write_index, 1, 300);
    sem_post(&may_leave);
    join(reader);
    pause_ms(100);
    uint64_t alone = now() - left_at, half = (left_at - waiters[0].since) / 2;
    pthread_rwlock_unlock(&index_lock);
    join_waiters(1);
    tell("read_briefly", half);
    tell("readers", half + alone);
}

static void initialize(pthread_mutex_t *mutex, int (*set)(pthread_mutexattr_t *, int), int value)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    set(&attributes, value);
    pthread_mutex_init(mutex, &attributes);
}

STEP void recursive(void)
{
    initialize(&table_lock, pthread_mutexattr_settype, PTHREAD_MUTEX_RECURSIVE);
    for (int level = 0; level < 3; level++)
        pthread_mutex_lock(&table_lock);
    uint64_t begin = now();
    for (int level = 0; level < 3; level++) {
        pause_ms(60);
        if (level == 2)
            tell("held", now() - begin);
        pthread_mutex_unlock(&table_lock);
    }
}

STEP void *unlock_for_another(void *result)
{
    *(int *)result = pthread_mutex_unlock(&table_lock);
    return NULL;
}

STEP void foreign_unlock(void)
{
    int result;
    pthread_mutex_lock(&table_lock);
    uint64_t begin = now();
    pause_ms(20);
    join(start(unlock_for_another, &result));
    tell("at_most", now() - begin);
    pause_ms(200);
}

STEP void refused_calls(void)
{
    int result;
    initialize(&table_lock, pthread_mutexattr_settype, PTHREAD_MUTEX_ERRORCHECK);
    pthread_mutex_lock(&table_lock);
    uint64_t begin = now();
    REQUIRE(pthread_mutex_lock(&table_lock) == EDEADLK);
    join(start(unlock_for_another, &result));
    REQUIRE(result == EPERM);
    pause_ms(150);
    tell("held", now() - begin);
    pthread_mutex_unlock(&table_lock);
}

STEP void *die_holding(void *unused)
{
    pthread_mutex_lock(&table_lock);
    return unused;
}

STEP void owner_dies(void)
{
    initialize(&table_lock, pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
    uint64_t begin = now();
    join(start(die_holding, NULL));
    tell("at_most", now() - begin);
    pause_ms(200);
    REQUIRE(pthread_mutex_lock(&table_lock) == EOWNERDEAD);
    pthread_mutex_consistent(&table_lock);
    pthread_mutex_unlock(&table_lock);
}

#define SLEEP_ON_CONDITION(lock, timed_wait, unlock, clock) \
    struct timespec deadline = deadline_in(clock, 200);     \
    lock;                                                   \
    uint64_t begin = now();                                 \
    while (timed_wait == 0) {                               \
    }                                                       \
    tell("slept", now() - begin);                           \
    unlock

STEP void condition(void)
{
    SLEEP_ON_CONDITION(pthread_mutex_lock(&table_lock),
                       pthread_cond_clockwait(&changed, &table_lock, CLOCK_MONOTONIC, &deadline),
                       pthread_mutex_unlock(&table_lock), CLOCK_MONOTONIC);
}

#ifdef __x86_64__
int old_cond_timedwait(pthread_cond_t *, pthread_mutex_t *, const struct timespec *);
__asm__(".symver old_cond_timedwait, pthread_cond_timedwait@GLIBC_2.2.5");
#else
#define old_cond_timedwait pthread_cond_timedwait
#endif

STEP void old_condition(void)
{
    SLEEP_ON_CONDITION(pthread_mutex_lock(&table_lock),
                       old_cond_timedwait(&changed, &table_lock, &deadline),
                       pthread_mutex_unlock(&table_lock), CLOCK_REALTIME);
}

static mtx_t standard_lock;

STEP void c11_condition(void)
{
    cnd_t signal;
    cnd_init(&signal);
    mtx_init(&standard_lock, mtx_plain);
    SLEEP_ON_CONDITION(mtx_lock(&standard_lock), cnd_timedwait(&signal, &standard_lock, &deadline),
                       mtx_unlock(&standard_lock), CLOCK_REALTIME);
}

STEP void *wait_in_c11(void *argument)
{
    struct waiter *self = argument;
    self->since = now();
    self->tid = gettid();
    mtx_lock(&standard_lock);
    mtx_unlock(&standard_lock);
    return NULL;
}

STEP void c11_mutex(void)
{
    mtx_init(&standard_lock, mtx_plain);
    mtx_lock(&standard_lock);
    uint64_t blocked = keep_waiting(wait_in_c11, 1, 200);
    mtx_unlock(&standard_lock);
    tell("c11_mutex", blocked);
    join_waiters(1);
}

static void unlock_when_cancelled(void *mutex)
{
    pause_ms(50);
    pthread_mutex_unlock(mutex);
}

STEP void *sleep_until_cancelled(void *argument)
{
    pthread_mutex_lock(&table_lock);
    pthread_cleanup_push(unlock_when_cancelled, &table_lock);
    ((struct waiter *)argument)->tid = gettid();
    for (;;)
        pthread_cond_wait(&changed, &table_lock);
    pthread_cleanup_pop(0);
}

STEP void cancelled(void)
{
    uint64_t begin = now();
    keep_waiting(sleep_until_cancelled, 1, 100);
    pthread_cancel(waiters[0].thread);
    join_waiters(1);
    tell("at_most", now() - begin);
    pause_ms(200);
}

STEP void forked(void)
{
    pthread_mutex_lock(&table_lock);
    pid_t child = fork();
    pthread_mutex_unlock(&table_lock);
    pthread_mutex_lock(&table_lock);
    pthread_mutex_unlock(&table_lock);
    if (child)
        waitpid(child, NULL, 0);
}

STEP void between_processes(void)
{
    struct {
        pthread_mutex_t mutex;
        struct waiter waiter;
    } *page = mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    contested = &page->mutex;
    initialize(contested, pthread_mutexattr_setpshared, PTHREAD_PROCESS_SHARED);
    pthread_mutex_lock(contested);
    for (int count = 0; count < 100; count++)
        REQUIRE(mmap(NULL, 1, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
    if (!fork()) {
        wait_in_line(&page->waiter);
        _exit(0);
    }
    await_sleep(&page->waiter.tid);
    pause_ms(200);
    tell("between_processes", now() - page->waiter.since);
    pthread_mutex_unlock(contested);
    wait(NULL);
}

STEP void allocating(void)
{
    pthread_mutex_lock(&table_lock);
    for (int count = 0; count < 7; count++)
        free(escape = malloc(1000));
    pthread_mutex_unlock(&table_lock);
    free(escape = malloc(50));
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(ten_to_one),     SCENARIO(thousand_threads),
        SCENARIO(readers),        SCENARIO(recursive),
        SCENARIO(foreign_unlock), SCENARIO(refused_calls),
        SCENARIO(owner_dies),     SCENARIO(condition),
        SCENARIO(old_condition),  SCENARIO(c11_condition),
        SCENARIO(c11_mutex),      SCENARIO(cancelled),
        SCENARIO(forked),         SCENARIO(between_processes),
        SCENARIO(allocating),     {0},
    };
    sem_init(&entered, 0, 0);
    sem_init(&may_leave, 0, 0);
    return run_scenario(scenarios, argc, argv);
}
