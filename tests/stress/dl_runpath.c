// A relocatable program finds its plugin by bare name through its own RUNPATH.
// The loader takes that path from whichever object called dlopen.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/stress/check.h"

int main(void)
{
    void *plugin = dlopen("dl_runpath.so", RTLD_NOW);
    CHECK(plugin);
    char *(*greeting)(void) = dlsym(plugin, "greeting");
    CHECK(greeting);
    char *text = greeting();
    CHECK(text && strcmp(text, "hello") == 0);
    free(text);
    CHECK(dlclose(plugin) == 0);
    puts("ok");
}
