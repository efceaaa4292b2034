// Shared by the lock programs. Each runs the scenario that its argument names, and prints what its
// own clock saw as "name nanoseconds" lines.
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

// Keeps a function, and its frame, in the stacks.
#ifdef __clang__
#define STEP __attribute__((noinline, disable_tail_calls)) static
#else
#define STEP __attribute__((noipa, optimize("no-optimize-sibling-calls"))) static
#endif

#define REQUIRE(condition) ((condition) ? (void)0 : (fprintf(stderr, "%s\n", #condition), abort()))
#define SCENARIO(name) \
    {                  \
#name, name    \
    }

struct scenario {
    const char *name;
    void (*run)(void);
};

static inline uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static inline struct timespec deadline_in(clockid_t clock, long milliseconds)
{
    struct timespec time;
    clock_gettime(clock, &time);
    time.tv_nsec += milliseconds * 1000000;
    time.tv_sec += time.tv_nsec / 1000000000;
    time.tv_nsec %= 1000000000;
    return time;
}

static inline void pause_ms(unsigned milliseconds)
{
    usleep(milliseconds * 1000);
}

static inline void tell(const char *name, uint64_t value)
{
    printf("%s %llu\n", name, (unsigned long long)value);
    fflush(stdout);
}

static inline pthread_t start(void *(*body)(void *), void *argument)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    REQUIRE(pthread_create(&thread, &attributes, body, argument) == 0);
    pthread_attr_destroy(&attributes);
    return thread;
}

static inline void join(pthread_t thread)
{
    pthread_join(thread, NULL);
}

// Returns once the thread whose tid will appear in `*tid` is asleep.
static inline void await_sleep(const volatile int *tid)
{
    for (char line[256] = "";; pause_ms(1)) {
        char path[64];
        snprintf(path, sizeof path, "/proc/%d/stat", *tid);
        FILE *file = *tid ? fopen(path, "r") : NULL;
        if (!file)
            continue;
        const char *state = fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
        fclose(file);
        if (state && state[2] == 'S')
            return;
    }
}

static inline int run_scenario(const struct scenario *scenarios, int argc, char **argv)
{
    for (; argc == 2 && scenarios->name; scenarios++)
        if (strcmp(scenarios->name, argv[1]) == 0) {
            scenarios->run();
            return 0;
        }
    return 2;
}
