// States of jemalloc in which allocating works, but refreshing its statistics hangs or crashes, and
// some in which that is safe. The argument names one. Each allocates for long enough to be asked.
#include <jemalloc/jemalloc.h>
#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#include "tests/stress/check.h"

enum { KEYS = 100, THREADS = 3, PAUSES = 20, PAUSE_US = 50000, BLOCK_BYTES = 256 };
enum { LARGE_BYTES = 64 << 20 };

const char *malloc_conf = "narenas:2";

static pthread_key_t keys[KEYS];
static pthread_key_t last_key;
static sem_t is_inside;
static extent_hooks_t *default_hooks;

static void allocate(void)
{
    void *volatile block = malloc(BLOCK_BYTES);
    CHECK(block);
    free(block);
}

static void allocate_slowly(void)
{
    for (int i = 0; i < PAUSES; i++) {
        allocate();
        usleep(PAUSE_US);
    }
}

// Runs before the first allocation, and so before jemalloc takes its key and sets its handlers.
static void prepare(int count, char **arguments)
{
    CHECK(count == 2);
    for (int i = 0; i < KEYS && strcmp(arguments[1], "late_key") == 0; i++)
        CHECK(pthread_key_create(&keys[i], NULL) == 0);
    if (strcmp(arguments[1], "fork_handlers") == 0)
        CHECK(pthread_atfork(allocate_slowly, allocate_slowly, allocate_slowly) == 0);
}
__attribute__((used, section(".preinit_array"))) static void (*entry)(int, char **) = prepare;

// glibc allocates the block that holds this key and jemalloc's. jemalloc sets its own during that
// call, in a block that glibc then replaces.
static void *set_late_key(void *arg)
{
    CHECK(pthread_setspecific(keys[KEYS - 1], keys) == 0);
    return arg;
}

static void *end_without_destructors(void *arg)
{
    allocate();
    syscall(SYS_exit, 0);
    return arg;
}

static void *end_normally(void *arg)
{
    allocate();
    return arg;
}

// Each gets the stack of the one before, and so its cache's address. If they leave that in the two
// arenas' lists, the third closes a loop.
static void run_threads(void *(*work)(void *))
{
    for (int i = 0; i < THREADS; i++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, work, NULL) == 0 && pthread_join(thread, NULL) == 0);
    }
    allocate_slowly();
}

// A destructor that is to run last sets its key again until the last round.
static void allocate_in_last_round(void *round)
{
    if ((uintptr_t)round < PTHREAD_DESTRUCTOR_ITERATIONS)
        CHECK(pthread_setspecific(last_key, (char *)round + 1) == 0);
    else
        allocate();
}

static void *end_with_last_round(void *arg)
{
    CHECK(pthread_setspecific(last_key, (void *)1) == 0);
    return arg;
}

// jemalloc calls the hook under the lock that its statistics need.
static void create_arena(extent_alloc_t *hook)
{
    static extent_hooks_t hooks;
    extent_hooks_t *pointer = &hooks;
    unsigned arena;
    size_t size = sizeof(void *);
    CHECK(mallctl("arena.0.extent_hooks", (void *)&default_hooks, &size, NULL, 0) == 0);
    hooks.alloc = hook;
    size = sizeof arena;
    CHECK(mallctl("arenas.create", &arena, &size, (void *)&pointer, sizeof(void *)) == 0);
}

static void *stay_inside(extent_hooks_t *hooks, void *address, size_t size, size_t alignment,
                         bool *zero, bool *commit, unsigned arena)
{
    (void)hooks, (void)arena;
    sem_post(&is_inside);
    pause();
    return default_hooks->alloc(default_hooks, address, size, alignment, zero, commit, 0);
}

static void *allocate_inside(extent_hooks_t *hooks, void *address, size_t size, size_t alignment,
                             bool *zero, bool *commit, unsigned arena)
{
    (void)hooks, (void)arena;
    allocate_slowly();
    return default_hooks->alloc(default_hooks, address, size, alignment, zero, commit, 0);
}

static void *stay_in_hook(void *arg)
{
    create_arena(stay_inside);
    return arg;
}

static void let_a_thread_hold_the_lock(void)
{
    pthread_t thread;
    CHECK(sem_init(&is_inside, 0, 0) == 0);
    CHECK(pthread_create(&thread, NULL, stay_in_hook, NULL) == 0);
    CHECK(sem_wait(&is_inside) == 0);
}

static void run_child(pid_t (*create)(void))
{
    pid_t child = create();
    if (child == 0) {
        allocate_slowly();
        _exit(0);
    }
    check_success_of(child);
}

static pid_t raw_fork(void)
{
    return (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
}

static void refresh_own_statistics(void)
{
    run_threads(end_normally);
    void *volatile large = malloc(LARGE_BYTES);
    uint64_t epoch = 1;
    CHECK(large && mallctl("epoch", NULL, NULL, &epoch, sizeof epoch) == 0);
    free(large);
}

static void keep_blocks_beside_threads(void)
{
    static void *volatile kept;
    run_threads(end_normally);
    for (int i = 0; i < 4; i++)
        memset(kept = malloc(9 << 20), 1, 9 << 20);
    allocate_slowly();
}

static void run_with_a_held_lock(const char *name)
{
    let_a_thread_hold_the_lock();
    if (strcmp(name, "held_lock") == 0)
        allocate_slowly();
    else
        run_child(strcmp(name, "_Fork") == 0 ? _Fork : raw_fork);
}

int main(int count, char **arguments)
{
    const char *name = arguments[count - 1];
    allocate();
    CHECK(pthread_key_create(&last_key, allocate_in_last_round) == 0);
    if (strcmp(name, "late_key") == 0)
        run_threads(set_late_key);
    else if (strcmp(name, "raw_exit") == 0)
        run_threads(end_without_destructors);
    else if (strcmp(name, "last_round") == 0)
        run_threads(end_with_last_round);
    else if (strcmp(name, "healthy") == 0)
        keep_blocks_beside_threads();
    else if (strcmp(name, "fork_handlers") == 0)
        run_child(fork);
    else if (strcmp(name, "extent_hook") == 0)
        create_arena(allocate_inside);
    else if (strcmp(name, "own_refresh") == 0)
        refresh_own_statistics();
    else
        run_with_a_held_lock(name);
    CHECK(write(STDOUT_FILENO, "ok\n", 3) == 3);
    _exit(0);
}
