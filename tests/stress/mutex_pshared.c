// Two processes take turns through a mutex and a condition variable
// that live in shared memory.
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/stress/check.h"

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int turn;
} * shared;

static void play(int side)
{
    for (int i = 0; i < 500; i++) {
        CHECK(pthread_mutex_lock(&shared->lock) == 0);
        while (shared->turn % 2 != side)
            CHECK(pthread_cond_wait(&shared->changed, &shared->lock) == 0);
        shared->turn++;
        CHECK(pthread_cond_signal(&shared->changed) == 0);
        CHECK(pthread_mutex_unlock(&shared->lock) == 0);
    }
}

int main(void)
{
    pthread_mutexattr_t lock_attr;
    pthread_condattr_t cond_attr;
    int status;
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(shared != MAP_FAILED);
    CHECK(pthread_mutexattr_init(&lock_attr) == 0 && pthread_condattr_init(&cond_attr) == 0);
    CHECK(pthread_mutexattr_setpshared(&lock_attr, PTHREAD_PROCESS_SHARED) == 0);
    CHECK(pthread_condattr_setpshared(&cond_attr, PTHREAD_PROCESS_SHARED) == 0);
    CHECK(pthread_mutex_init(&shared->lock, &lock_attr) == 0);
    CHECK(pthread_cond_init(&shared->changed, &cond_attr) == 0);
    pid_t child = fork();
    CHECK(child >= 0);
    play(child == 0);
    if (child == 0)
        return 0;
    CHECK(waitpid(child, &status, 0) == child && status == 0 && shared->turn == 1000);
    puts("ok");
}
