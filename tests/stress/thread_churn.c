// A thread-per-request server starts and ends 10,000 short threads.
// Its memory use stays flat, because a finished thread leaves nothing behind.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/stress/check.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int served;

static void *serve(void *arg)
{
    (void)arg;
    pthread_mutex_lock(&lock);
    served++;
    pthread_mutex_unlock(&lock);
    return malloc(5000);
}

static long peak_kib_after(int requests)
{
    for (int done = 0; done < requests; done += 4) {
        pthread_t threads[4];
        for (int i = 0; i < 4; i++)
            CHECK(pthread_create(&threads[i], NULL, serve, NULL) == 0);
        for (int i = 0; i < 4; i++) {
            void *reply;
            CHECK(pthread_join(threads[i], &reply) == 0 && reply);
            free(reply);
        }
    }
    struct rusage usage;
    CHECK(getrusage(RUSAGE_SELF, &usage) == 0);
    return usage.ru_maxrss;
}

int main(void)
{
    long warm = peak_kib_after(1000);
    CHECK(peak_kib_after(9000) - warm < 32 * 1024);
    CHECK(served == 10000);
    puts("ok");
}
