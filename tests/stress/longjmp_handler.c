// An interpreter ends slow work by jumping out of a timer's handler, often from within a call on a
// lock that it never uses again. It then carries on.
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

#include "tests/stress/churn.h"

static sigjmp_buf too_slow;

static void give_up(int signo)
{
    siglongjmp(too_slow, signo);
}

static void work_until_stopped(void)
{
    struct itimerval soon = {.it_value = {0, 200}};
    if (sigsetjmp(too_slow, 1))
        return;
    CHECK(setitimer(ITIMER_REAL, &soon, NULL) == 0);
    for (;;) {
        pthread_mutex_t abandoned;
        CHECK(pthread_mutex_init(&abandoned, NULL) == 0);
        CHECK(pthread_mutex_lock(&abandoned) == 0 && pthread_mutex_unlock(&abandoned) == 0);
    }
}

int main(void)
{
    CHECK(signal(SIGALRM, give_up) != SIG_ERR);
    for (int i = 0; i < 100; i++) {
        work_until_stopped();
        churn(50);
    }
    puts("ok");
}
