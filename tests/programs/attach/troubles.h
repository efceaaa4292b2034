// The roles that hang, wait or grow, for an attachment to explain.
#pragma once

#include <poll.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/programs/attach/role.h"

ROLE take_both(pthread_mutex_t *one, pthread_mutex_t *other)
{
    static _Atomic int holders;
    pthread_mutex_lock(one);
    for (holders++; holders < 2;)
        nap(1);
    pthread_mutex_lock(other);
    sink = NULL;
}

ROLE forwards(void)
{
    take_both(&first, &second);
    sink = NULL;
}

ROLE backwards(void)
{
    take_both(&second, &first);
    sink = NULL;
}

static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;

ROLE taker(void)
{
    pthread_mutex_lock(&first);
    pthread_cond_wait(&has_work, &first);
    pthread_mutex_unlock(&first);
}

ROLE giver(void)
{
    static int turn;
    nap(300);
    pthread_mutex_lock(&first);
    if (++turn % 5) {
        pthread_cond_signal(&has_work);
    } else {
        pthread_cond_broadcast(&has_work);
        nap(2);
    }
    pthread_mutex_unlock(&first);
}

ROLE quitter(void)
{
    pthread_mutex_lock(&first);
    pthread_exit(NULL);
}

static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;

ROLE upgrader(void)
{
    pthread_rwlock_rdlock(&table);
    pthread_rwlock_wrlock(&table);
    sink = NULL;
}

ROLE back_off(void)
{
    nap(250);
    sink = NULL;
}

ROLE retry(void)
{
    back_off();
    sink = NULL;
}

// It waits for work, but far longer within the work.
ROLE retrier(void)
{
    poll(&(struct pollfd){STDOUT_FILENO, POLLPRI, 0}, 1, 80);
    retry();
    sink = NULL;
}

// It fills a mapping that it made at its start.
ROLE filler(void)
{
    enum { STEP = 256 << 10, ROOM = 1 << 30 };
    char *room = mmap(NULL, ROOM, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(room != MAP_FAILED && madvise(room, ROOM, MADV_NOHUGEPAGE) == 0);
    struct timespec start, now;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (long filled = 0; !is_over && filled < ROOM; nap(5)) {
        clock_gettime(CLOCK_MONOTONIC, &now);
        long due = (now.tv_sec - start.tv_sec) * 100 + (now.tv_nsec - start.tv_nsec) / 10000000;
        for (; filled < due * STEP && filled < ROOM; filled += STEP)
            memset(room + filled, 1, STEP);
    }
}

static void *read_table(void *unused)
{
    pthread_rwlock_rdlock(&table);
    return unused;
}

ROLE joiner(void)
{
    pthread_t reader;
    pthread_rwlock_wrlock(&table);
    pthread_create(&reader, NULL, read_table, NULL);
    pthread_join(reader, NULL);
    sink = NULL;
}
