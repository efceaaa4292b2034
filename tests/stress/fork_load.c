// A busy multithreaded server forks workers. Its atfork handlers allocate and
// guard the shared mutex, so each child can allocate, lock and exit normally.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/stress/churn.h"

static atomic_int stop;

static void *load(void *arg)
{
    while (!stop)
        churn(50);
    return arg;
}

static void before_fork(void)
{
    churn(1);
    pthread_mutex_lock(&lock);
}

static void after_fork(void)
{
    pthread_mutex_unlock(&lock);
    churn(1);
}

int main(void)
{
    pthread_t threads[3];
    CHECK(pthread_atfork(before_fork, after_fork, after_fork) == 0);
    for (int i = 0; i < 3; i++)
        CHECK(pthread_create(&threads[i], NULL, load, NULL) == 0);
    for (int i = 0; i < 60; i++) {
        int status;
        pid_t child = fork();
        if (child == 0) {
            churn(200);
            exit(7);
        }
        CHECK(child > 0 && waitpid(child, &status, 0) == child);
        CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 7);
    }
    stop = 1;
    for (int i = 0; i < 3; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    puts("ok");
}
