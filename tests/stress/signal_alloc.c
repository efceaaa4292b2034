// Timer handlers allocate. That is safe here because the interrupted loop only
// locks and computes, so it is never inside the allocator itself.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

#include "tests/stress/check.h"

static volatile sig_atomic_t ticks;

static void tick(int signo)
{
    char *volatile sample = malloc(20000);
    CHECK(sample);
    sample[0] = signo;
    free(sample);
    ticks++;
}

int main(void)
{
    struct sigaction action = {.sa_handler = tick, .sa_flags = SA_RESTART};
    struct itimerval fast = {{0, 200}, {0, 200}}, off = {0};
    sigfillset(&action.sa_mask);
    CHECK(sigaction(SIGALRM, &action, NULL) == 0 && sigaction(SIGPROF, &action, NULL) == 0);
    CHECK(setitimer(ITIMER_REAL, &fast, NULL) == 0 && setitimer(ITIMER_PROF, &fast, NULL) == 0);
    while (ticks < 1000) {
        pthread_mutex_t lock;
        CHECK(pthread_mutex_init(&lock, NULL) == 0 && pthread_mutex_lock(&lock) == 0);
        CHECK(pthread_mutex_unlock(&lock) == 0 && pthread_mutex_destroy(&lock) == 0);
    }
    CHECK(setitimer(ITIMER_REAL, &off, NULL) == 0 && setitimer(ITIMER_PROF, &off, NULL) == 0);
    puts("ok");
}
