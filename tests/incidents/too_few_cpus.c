// Workers compute, and now and then count under a lock. With many on one CPU, the lock is not what
// holds them up.
// Expect: -- 12 => cpu_starvation ready
// Expect: -- 12 => not hot_lock
// Expect: -- 0 => none
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_WORKERS = 64 };

static pthread_mutex_t count_lock = PTHREAD_MUTEX_INITIALIZER;
static long finished;
static atomic_bool is_done;

static void *work(void *unused)
{
    while (!is_done) {
        for (volatile int i = 0; i < 20000; i++)
            continue;
        pthread_mutex_lock(&count_lock);
        finished++;
        pthread_mutex_unlock(&count_lock);
    }
    return unused;
}

int main(int count, char **words)
{
    pthread_t threads[MOST_WORKERS];
    long workers = strtol(words[count - 1], NULL, 10) % MOST_WORKERS;
    cpu_set_t one = {0};
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    for (long i = 0; i < workers; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    sleep(1);
    is_done = true;
    for (long i = 0; i < workers; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
