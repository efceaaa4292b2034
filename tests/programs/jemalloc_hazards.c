// States of jemalloc in which allocating works, but asking for its statistics never returns.
// The argument names one. Each ends by allocating for long enough that holdup would ask.
#include <jemalloc/jemalloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#include "tests/stress/check.h"

enum { KEYS = 100, THREADS = 3, PAUSES = 8, PAUSE_US = 50000, BLOCK_BYTES = 256 };

const char *malloc_conf = "narenas:2";

static pthread_key_t keys[KEYS];
static sem_t is_inside;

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
    allocate_slowly();
    for (int i = 0; i < THREADS; i++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, work, NULL) == 0 && pthread_join(thread, NULL) == 0);
    }
    allocate_slowly();
}

static void *stay_inside(extent_hooks_t *hooks, void *address, size_t size, size_t alignment,
                         bool *zero, bool *commit, unsigned arena)
{
    (void)hooks, (void)address, (void)size, (void)alignment, (void)arena;
    *zero = *commit = false;
    sem_post(&is_inside);
    pause();
    return NULL;
}

static void *hold_control_lock(void *arg)
{
    extent_hooks_t hooks = {.alloc = stay_inside}, *pointer = &hooks;
    unsigned arena;
    size_t size = sizeof arena;
    mallctl("arenas.create", &arena, &size, (void *)&pointer, sizeof(void *));
    return arg;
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

static void fork_past_a_held_lock(pid_t (*create)(void))
{
    pthread_t thread;
    CHECK(sem_init(&is_inside, 0, 0) == 0);
    CHECK(pthread_create(&thread, NULL, hold_control_lock, NULL) == 0);
    CHECK(sem_wait(&is_inside) == 0);
    run_child(create);
}

int main(int count, char **arguments)
{
    const char *name = arguments[count - 1];
    allocate();
    if (strcmp(name, "late_key") == 0)
        run_threads(set_late_key);
    else if (strcmp(name, "raw_exit") == 0)
        run_threads(end_without_destructors);
    else if (strcmp(name, "healthy") == 0)
        run_threads(end_normally);
    else if (strcmp(name, "fork_handlers") == 0)
        run_child(fork);
    else
        fork_past_a_held_lock(strcmp(name, "_Fork") == 0 ? _Fork : raw_fork);
    CHECK(write(STDOUT_FILENO, "ok\n", 3) == 3);
    _exit(0);
}
