// Starts a thread for each job. The argument says how each is released, if at all.
// Expect: -- never => thread_leak start_job
// Expect: --mode light -- never => thread_leak start_job
// Expect: -- joined-at-the-end => not thread_leak
// Expect: -- detaches-itself => not thread_leak
// Expect: -- attribute => not thread_leak
// Expect: -- still-running => not thread_leak
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

enum { JOBS = 200 };

static const char *way;

static bool is(const char *name)
{
    return !strcmp(way, name);
}

static void *do_job(void *unused)
{
    char scratch[32 << 10];
    explicit_bzero(scratch, sizeof scratch);
    if (is("detaches-itself"))
        pthread_detach(pthread_self());
    if (is("still-running"))
        pause();
    return unused;
}

__attribute__((noinline)) static pthread_t start_job(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (is("attribute"))
        pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_create(&thread, &attributes, do_job, NULL);
    return thread;
}

int main(int count, char **arguments)
{
    pthread_t threads[JOBS];
    way = arguments[count - 1];
    for (int i = 0; i < JOBS; i++) {
        threads[i] = start_job();
        usleep(1000);
    }
    usleep(300000);
    for (int i = 0; i < JOBS && is("joined-at-the-end"); i++)
        if (pthread_tryjoin_np(threads[i], NULL) != 0)
            pthread_join(threads[i], NULL);
    return 0;
}
