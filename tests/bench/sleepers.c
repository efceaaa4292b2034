// Prints the share of a core that the collector, its parent, takes while 1,000 threads sleep.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { THREADS = 1000, SETTLING_SECONDS = 3, MEASURED_SECONDS = 4 };

static void *sleep_on(void *unused)
{
    void *volatile block = malloc(1);
    free(block);
    pause();
    return unused;
}

static double collector_seconds(void)
{
    clockid_t clock;
    struct timespec now;
    if (clock_getcpuclockid(getppid(), &clock) != 0 || clock_gettime(clock, &now) != 0)
        exit(1);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(void)
{
    pthread_t thread;
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&thread, NULL, sleep_on, NULL) != 0)
            return 1;
    sleep(SETTLING_SECONDS);
    double before = collector_seconds();
    sleep(MEASURED_SECONDS);
    printf("%.2f\n", (collector_seconds() - before) * 100 / MEASURED_SECONDS);
    return 0;
}
