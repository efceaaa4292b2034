// A plugin host loads and unloads two different libraries from several threads.
// They take turns at the same addresses, and their blocks outlive their code.
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/stress/check.h"

static const char *program;

static void *use_plugin(int variant)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s.so", program, variant ? ".alt" : "");
    void *plugin = dlopen(path, RTLD_NOW);
    CHECK(plugin);
    int *(*make)(void) = dlsym(plugin, "make");
    CHECK(make);
    int *block = make();
    CHECK(dlclose(plugin) == 0);
    CHECK(block && *block == variant);
    free(block);
    return make;
}

static void *work(void *arg)
{
    for (int i = 0; i < 300; i++)
        use_plugin(i % 2);
    return arg;
}

int main(int argc, char **argv)
{
    pthread_t threads[4];
    int reused = 0;
    CHECK(argc == 1);
    program = argv[0];
    for (int i = 0; i < 50; i++)
        reused += use_plugin(0) == use_plugin(1);
    CHECK(reused > 0);
    for (int i = 0; i < 4; i++)
        CHECK(pthread_create(&threads[i], NULL, work, NULL) == 0);
    for (int i = 0; i < 4; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    puts("ok");
}
