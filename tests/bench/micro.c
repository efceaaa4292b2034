// Tight loops that expose a profiler's cost per operation.
//
// Usage: micro KIND THREADS PAIRS
//   heap     malloc and free, from one call stack about 20 frames deep
//   varied   the same, from 1,024 call stacks taken in pseudo-random order
//   lock     lock and unlock of a mutex that only this thread uses
// Prints the slowest thread's wall-clock nanoseconds per pair.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define FRAME __attribute__((noinline, noipa))

enum { MAX_THREADS = 64, OUTER_FRAMES = 16, TURNS = 10 };

static const char *kind;
static long pairs;

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

static void heap_pair(unsigned variant)
{
    void *volatile block = malloc(16 + variant % 8 * 16);
    free(block);
}

static int turn_left(unsigned path, int turns);
static int turn_right(unsigned path, int turns);

static inline __attribute__((always_inline)) int turn(unsigned path, int turns)
{
    static int (*const next[])(unsigned, int) = {turn_left, turn_right};
    volatile int depth = 0;
    if (turns == 0)
        heap_pair(path);
    else
        depth = next[path & 1](path >> 1, turns - 1);
    return depth + 1;
}

FRAME static int turn_left(unsigned path, int turns)
{
    return turn(path, turns);
}
FRAME static int turn_right(unsigned path, int turns)
{
    return turn(path, turns);
}

FRAME static double run_loop(void)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    unsigned state = 1;
    double start = now_ns();
    if (strcmp(kind, "heap") == 0) {
        for (long i = 0; i < pairs; i++)
            heap_pair(i);
    } else if (strcmp(kind, "varied") == 0) {
        for (long i = 0; i < pairs; i++) {
            state = state * 1664525 + 1013904223;
            turn_left(state >> 16, TURNS);
        }
    } else {
        for (long i = 0; i < pairs; i++) {
            pthread_mutex_lock(&mutex);
            pthread_mutex_unlock(&mutex);
        }
    }
    return (now_ns() - start) / pairs;
}

FRAME static double descend(int frames)
{
    volatile double cost = frames ? descend(frames - 1) : run_loop();
    return cost;
}

static void *worker(void *cost)
{
    *(double *)cost = descend(OUTER_FRAMES);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[MAX_THREADS];
    double costs[MAX_THREADS], slowest = 0;
    int count = argc == 4 ? atoi(argv[2]) : 0;
    kind = argc == 4 ? argv[1] : "";
    pairs = argc == 4 ? atol(argv[3]) : 0;
    int known = !strcmp(kind, "heap") || !strcmp(kind, "varied") || !strcmp(kind, "lock");
    if (!known || count < 1 || count > MAX_THREADS || pairs < 1) {
        fputs("usage: micro heap|varied|lock THREADS PAIRS\n", stderr);
        return 2;
    }
    for (int i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, worker, &costs[i]) != 0)
            return 1;
    for (int i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
        slowest = costs[i] > slowest ? costs[i] : slowest;
    }
    printf("ns_per_pair %.1f\n", slowest);
}
