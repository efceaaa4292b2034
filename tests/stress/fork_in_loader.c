// One thread forks while another is inside the loader. In the child the loader's lock is taken for
// ever, which matters neither to malloc nor to a mutex.
#include <link.h>
#include <semaphore.h>
#include <stdio.h>

#include "tests/stress/churn.h"

static sem_t inside, forked;

static int linger(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)info, (void)size, (void)data;
    CHECK(sem_post(&inside) == 0 && sem_wait(&forked) == 0);
    return 1;
}

static void *list_modules(void *arg)
{
    dl_iterate_phdr(linger, NULL);
    return arg;
}

int main(void)
{
    pthread_t thread;
    CHECK(sem_init(&inside, 0, 0) == 0 && sem_init(&forked, 0, 0) == 0);
    CHECK(pthread_create(&thread, NULL, list_modules, NULL) == 0 && sem_wait(&inside) == 0);
    pid_t child = fork();
    churn(1000);
    if (child == 0)
        _exit(0);
    check_success_of(child);
    CHECK(sem_post(&forked) == 0 && pthread_join(thread, NULL) == 0);
    puts("ok");
}
