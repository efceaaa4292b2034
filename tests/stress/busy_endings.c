// A process ends or execs while its other threads are in the middle of calls, or lives on after
// its main thread.
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>

#include "tests/stress/churn.h"

static atomic_int rounds;
static pthread_t main_thread;

static void *keep_busy(void *arg)
{
    for (;; rounds++) {
        void *volatile block = malloc(100);
        free(block);
    }
    return arg;
}

static void *end_process(void *by_exec)
{
    pthread_t thread;
    for (int i = 0; i < 2; i++)
        CHECK(pthread_create(&thread, NULL, keep_busy, NULL) == 0);
    churn(1000);
    while (rounds < 1000)
        sched_yield();
    if (by_exec)
        CHECK(execl("/bin/true", "true", NULL) != -1);
    exit(0);
}

static void *outlive_main(void *arg)
{
    CHECK(pthread_join(main_thread, NULL) == 0);
    churn(1000);
    return arg;
}

static void run_in_child(void *(*work)(void *), void *arg)
{
    pid_t child = fork();
    if (child == 0) {
        pthread_t thread;
        main_thread = pthread_self();
        CHECK(pthread_create(&thread, NULL, work, arg) == 0);
        pthread_exit(NULL);
    }
    check_success_of(child);
}

int main(void)
{
    run_in_child(end_process, NULL);
    run_in_child(end_process, "exec");
    run_in_child(outlive_main, NULL);
    puts("ok");
}
