// A service blocks every signal and collects them with sigwait. A signal sent
// to the process must stay pending until then, and no other signal may appear.
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "tests/stress/churn.h"

int main(void)
{
    const int signals[] = {SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGALRM, SIGPROF, SIGPIPE, SIGRTMIN};
    struct timespec patience = {.tv_sec = 1}, none = {0};
    sigset_t all;
    churn(2000);
    sigfillset(&all);
    CHECK(pthread_sigmask(SIG_BLOCK, &all, NULL) == 0);
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
        CHECK(kill(getpid(), signals[i]) == 0);
        churn(1000);
        usleep(5000);
        CHECK(sigtimedwait(&all, NULL, &patience) == signals[i]);
    }
    CHECK(sigtimedwait(&all, NULL, &none) == -1 && errno == EAGAIN);
    puts("ok");
}
