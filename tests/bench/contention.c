// Times its own contention: two threads work inside and outside one mutex.
//
// Usage: contention HOLD_NS
//   Each round computes for about HOLD_NS under the lock, and for twice as long outside it.
// Prints the share of acquisitions that found the lock busy, and of the time spent waiting.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { THREADS = 2, RUN_NS = 1000000000 };

struct tally {
    long rounds, contended, wait_ns, run_ns;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long hold_ns;

static long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

// Lengths vary, or the threads would fall into step and never meet.
static void compute(long mean_ns, unsigned *seed)
{
    long end = now_ns() + rand_r(seed) % (2 * mean_ns);
    while (now_ns() < end)
        ;
}

static void *work(void *result)
{
    struct tally tally = {0};
    unsigned seed = (unsigned)(size_t)result;
    for (long start = now_ns(); (tally.run_ns = now_ns() - start) < RUN_NS; tally.rounds++) {
        if (pthread_mutex_trylock(&lock) != 0) {
            long before = now_ns();
            pthread_mutex_lock(&lock);
            tally.wait_ns += now_ns() - before;
            tally.contended++;
        }
        compute(hold_ns, &seed);
        pthread_mutex_unlock(&lock);
        compute(2 * hold_ns, &seed);
    }
    *(struct tally *)result = tally;
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[THREADS];
    struct tally tallies[THREADS];
    double contended = 0, waiting = 0;
    hold_ns = argc == 2 ? atol(argv[1]) : 0;
    if (hold_ns < 1) {
        fputs("usage: contention HOLD_NS\n", stderr);
        return 2;
    }
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, work, &tallies[i]) != 0)
            return 1;
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        contended += 100.0 / THREADS * tallies[i].contended / tallies[i].rounds;
        waiting += 100.0 / THREADS * tallies[i].wait_ns / tallies[i].run_ns;
    }
    printf("contended_percent %.2f\nwaiting_percent %.2f\n", contended, waiting);
}
