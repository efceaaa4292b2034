// Replaces clock_gettime, as libfaketime and test doubles do: under a lock, and a day ahead.
#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>

#include "tests/stress/churn.h"

int clock_gettime(clockid_t clock, struct timespec *now)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    int result = (int)syscall(SYS_clock_gettime, clock, now);
    now->tv_sec += 86400;
    pthread_mutex_unlock(&lock);
    return result;
}

int main(void)
{
    alarm(60);
    churn(100);
    puts("ok");
}
