// For light mode on jemalloc, with a trigger: an arena that is emptied, a wait for a mutex in a
// shared file, and a program that runs unrecorded.
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/stress/check.h"

__attribute__((weak)) int mallctl(const char *, void *, size_t *, void *, size_t);
__attribute__((weak)) void *mallocx(size_t, int);

static void *wait_for(void *mutex)
{
    CHECK(pthread_mutex_lock(mutex) == 0 && pthread_mutex_unlock(mutex) == 0);
    return NULL;
}

int main(void)
{
    int file = open("lock", O_RDWR | O_CREAT, 0600);
    CHECK(ftruncate(file, 4096) == 0);
    pthread_mutex_t *mutex = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    pthread_t waiter;
    CHECK(pthread_mutex_lock(mutex) == 0 && pthread_create(&waiter, NULL, wait_for, mutex) == 0);
    usleep(400000);
    CHECK(pthread_mutex_unlock(mutex) == 0 && pthread_join(waiter, NULL) == 0);

    unsigned arena;
    size_t size = sizeof arena;
    CHECK(mallctl("arenas.create", &arena, &size, NULL, 0) == 0);
    CHECK(mallocx(64 << 20, (int)(arena + 1) << 20));
    size_t path[3], length = 3;
    __attribute__((weak)) int mallctlnametomib(const char *, size_t *, size_t *);
    __attribute__((weak)) int mallctlbymib(const size_t *, size_t, void *, size_t *, void *,
                                           size_t);
    CHECK(mallctlnametomib("arena.0.reset", path, &length) == 0);
    path[1] = arena;
    CHECK(mallctlbymib(path, length, NULL, NULL, NULL, 0) == 0);

    pid_t child = fork();
    if (child == 0)
        execle("/bin/true", "true", NULL, (char *[]){NULL});
    check_success_of(child);
}
