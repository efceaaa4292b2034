// A pool shuts down by cancelling workers that sleep in a condition wait. Their
// cleanup handlers run with the mutex held, and their destructors run too.
#include <atomic>
#include <pthread.h>
#include <stdio.h>
#include <string>
#include <time.h>
#include <unistd.h>

#include "tests/stress/check.h"

static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static std::atomic<int> waiting, cleaned, destroyed;

struct Job {
    std::string payload = std::string(100000, 'x');
    ~Job()
    {
        destroyed++;
    }
};

static void cleanup(void *)
{
    CHECK(pthread_mutex_unlock(&lock) == 0);
    cleaned++;
}

static void *work(void *timed)
{
    Job job;
    timespec far = {time(nullptr) + 3600, 0};
    CHECK(pthread_mutex_lock(&lock) == 0);
    pthread_cleanup_push(cleanup, nullptr);
    waiting++;
    for (;;)
        timed ? pthread_cond_timedwait(&never, &lock, &far) : pthread_cond_wait(&never, &lock);
    pthread_cleanup_pop(1);
}

int main()
{
    for (int i = 0; i < 40; i++) {
        pthread_t thread;
        void *result;
        CHECK(pthread_create(&thread, nullptr, work, i % 2 ? &lock : nullptr) == 0);
        while (waiting == i)
            usleep(100);
        CHECK(pthread_mutex_lock(&lock) == 0 && pthread_mutex_unlock(&lock) == 0);
        CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
        CHECK(result == PTHREAD_CANCELED);
    }
    CHECK(cleaned == 40 && destroyed == 40 && pthread_cond_destroy(&never) == 0);
    puts("ok");
}
