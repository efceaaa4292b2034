// Several threads enter a fresh plug-in at the same moment; then another one takes its place.
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "tests/stress/check.h"

enum { THREADS = 4, ROUNDS = 20 };

static pthread_barrier_t barrier;
static void *(*make)(void);

// holdup asks this while it takes note of an object with a relative path. The pause lets the other
// threads catch up, which on their own they do only now and then.
unsigned long getauxval(unsigned long type)
{
    unsigned long __getauxval(unsigned long); // NOLINT(bugprone-reserved-identifier)
    if (make && type == AT_SYSINFO_EHDR)
        usleep(5000);
    return __getauxval(type);
}

static void *work(void *unused)
{
    for (int round = 0; round < ROUNDS; round++) {
        pthread_barrier_wait(&barrier);
        free(make());
        pthread_barrier_wait(&barrier);
    }
    return unused;
}

int main(int count, char **plugins)
{
    pthread_t threads[THREADS];
    CHECK(count == 3 && pthread_barrier_init(&barrier, NULL, THREADS + 1) == 0);
    for (int index = 0; index < THREADS; index++)
        CHECK(pthread_create(&threads[index], NULL, work, NULL) == 0);
    for (int round = 0; round < ROUNDS; round++) {
        void *plugin = dlopen(plugins[1 + round % 2], RTLD_NOW);
        CHECK(plugin && (make = dlsym(plugin, "plugin_make")));
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);
        CHECK(dlclose(plugin) == 0);
    }
    for (int index = 0; index < THREADS; index++)
        pthread_join(threads[index], NULL);
    puts("ok");
}
