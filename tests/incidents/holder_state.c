// One thread holds a lock for about 50 ms at a time. The finding must say what it did meanwhile.
// Expect: -- compute => long_hold refresh checksum
// Expect: -- pipe => long_hold refresh asleep fetch I/O
// Expect: -- sleep => long_hold refresh asleep usleep sleeps
// Expect: -- preempt => long_hold refresh preempted priority
// Expect: --mode light -- sleep => long_hold refresh usleep
// Expect: -- outside => not long_hold hot_lock
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define VISIBLE __attribute__((noinline))

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static const char *mode;
static atomic_bool is_done;
static int replies[2];
static cpu_set_t one_cpu;

static bool is(const char *name)
{
    return strcmp(mode, name) == 0;
}

static double milliseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

VISIBLE static void checksum(double ms)
{
    for (double end = milliseconds(CLOCK_THREAD_CPUTIME_ID) + ms;
         milliseconds(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (volatile int i = 0; i < 10000; i++)
            continue;
}

VISIBLE static bool fetch(void)
{
    char byte;
    return read(replies[0], &byte, 1) == 1;
}

VISIBLE static bool refresh(void)
{
    bool is_fetched = false;
    if (is("outside"))
        usleep(50000);
    pthread_mutex_lock(&table_lock);
    if (is("compute") || is("preempt"))
        checksum(is("compute") ? 50 : 5);
    if (is("pipe"))
        is_fetched = fetch();
    if (is("sleep"))
        usleep(50000);
    return pthread_mutex_unlock(&table_lock) == 0 && is_fetched;
}

static void *help(void *unused)
{
    if (is("preempt"))
        sched_setaffinity(0, sizeof one_cpu, &one_cpu);
    while (!is_done)
        if (!is("preempt") && (usleep(100000) != 0 || write(replies[1], "", 1) != 1))
            break;
    return unused;
}

static void *serve(void *unused)
{
    while (!is_done) {
        pthread_mutex_lock(&table_lock);
        pthread_mutex_unlock(&table_lock);
        usleep(500);
    }
    return unused;
}

int main(int count, char **words)
{
    pthread_t threads[3];
    mode = words[count - 1];
    CPU_SET(sched_getcpu(), &one_cpu);
    if (pipe(replies) != 0)
        return 1;
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, i ? serve : help, NULL);
    if (is("preempt")) {
        sched_setaffinity(0, sizeof one_cpu, &one_cpu);
        setpriority(PRIO_PROCESS, (id_t)gettid(), getpriority(PRIO_PROCESS, 0) + 12);
    }
    for (double end = milliseconds(CLOCK_MONOTONIC) + 1000; milliseconds(CLOCK_MONOTONIC) < end;) {
        refresh();
        usleep(50000);
    }
    is_done = true;
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
