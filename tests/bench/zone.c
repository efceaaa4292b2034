// The cost of an empty zone, against that of two reads of the clock that the recorder uses.
//
// Run it under `holdup record`. It prints three numbers: nanoseconds of this thread's CPU time for
// a zone, the same for two clock reads, and their ratio. Each time is the best of several rounds.
#include <holdup.h>

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { ROUNDS = 9, REPEATS = 1000000 };

static uint64_t read_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void open_zones(void)
{
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        HOLDUP_ZONE("empty");
    }
}

static void read_monotonic_clock(void)
{
    for (int repeat = 0; repeat < REPEATS * 2; repeat++)
        read_ns(CLOCK_MONOTONIC);
}

#ifdef __x86_64__
static bool kernel_uses_the_counter(void)
{
    char source[8] = "";
    FILE *file = fopen("/sys/devices/system/clocksource/clocksource0/current_clocksource", "r");
    if (!file)
        return false;
    bool uses = fgets(source, sizeof source, file) && strcmp(source, "tsc\n") == 0;
    fclose(file);
    return uses;
}

static void read_counter(void)
{
    for (int repeat = 0; repeat < REPEATS * 2; repeat++)
        __asm__ volatile("rdtsc" : : : "rax", "rdx");
}
#endif

static void keep_best(double *best, void (*work)(void))
{
    uint64_t start = read_ns(CLOCK_THREAD_CPUTIME_ID);
    work();
    double each = (double)(read_ns(CLOCK_THREAD_CPUTIME_ID) - start) / REPEATS;
    if (*best == 0 || each < *best)
        *best = each;
}

int main(void)
{
    void (*read_clock)(void) = read_monotonic_clock;
#ifdef __x86_64__
    if (kernel_uses_the_counter())
        read_clock = read_counter;
#endif
    if (!holdup_is_recording()) {
        fputs("zone: run this under holdup record\n", stderr);
        return 2;
    }
    double zone = 0, clock = 0;
    for (int round = 0; round < ROUNDS; round++) {
        keep_best(&zone, open_zones);
        keep_best(&clock, read_clock);
    }
    printf("%.1f %.1f %.2f\n", zone, clock, zone / clock);
    return 0;
}
