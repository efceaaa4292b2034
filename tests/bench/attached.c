// Two threads allocate in short bursts. For each line of input it prints what they have seen since
// the last: each one's longest pause, the best time of a malloc and a free, and when malloc's
// address changed.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>

enum { THREADS = 2, PAIRS = 1000, NAP_NS = 200000 };

static _Atomic long pauses[THREADS], best_burst, hooked_at;

static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

__attribute__((noipa)) static void *address_of_malloc(void)
{
    return malloc;
}

static void *work(void *longest)
{
    _Atomic long *pause = longest;
    void *original = address_of_malloc();
    for (long last = now(), start, end;; last = end) {
        nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
        start = now();
        for (int i = 0; i < PAIRS; i++) {
            void *volatile own = malloc(64);
            free(own);
        }
        end = now();
        if (end - last - NAP_NS > *pause)
            *pause = end - last - NAP_NS;
        if (!best_burst || end - start < best_burst)
            best_burst = end - start;
        if (!hooked_at && address_of_malloc() != original)
            hooked_at = end;
    }
    return NULL;
}

int main(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&(pthread_t){0}, NULL, work, (void *)&pauses[i]);
    while (getchar() != EOF) {
        printf("%ld %ld %.2f %ld\n", atomic_exchange(&pauses[0], 0), atomic_exchange(&pauses[1], 0),
               (double)atomic_exchange(&best_burst, 0) / PAIRS, hooked_at);
        fflush(stdout);
    }
}
