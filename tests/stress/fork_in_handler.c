// A watchdog forks from a timer's handler. Each child returns from the handler into whichever lock
// call was interrupted, finishes that call, and works on.
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

#include "tests/stress/churn.h"

enum { CHILDREN = 40 };
static volatile sig_atomic_t forked, is_child;

static void tick(int signo)
{
    (void)signo;
    if (!is_child && forked < CHILDREN) {
        forked++;
        is_child = _Fork() == 0;
    }
}

int main(void)
{
    struct itimerval often = {{0, 2000}, {0, 2000}}, off = {0};
    CHECK(signal(SIGALRM, tick) != SIG_ERR && setitimer(ITIMER_REAL, &often, NULL) == 0);
    while (forked < CHILDREN && !is_child)
        CHECK(pthread_mutex_lock(&lock) == 0 && pthread_mutex_unlock(&lock) == 0);
    CHECK(setitimer(ITIMER_REAL, &off, NULL) == 0);
    churn(100);
    if (is_child)
        _exit(0);
    for (int i = 0, status; i < CHILDREN; i++)
        CHECK(wait(&status) > 0 && status == 0);
    puts("ok");
}
