// A C program that runs one plug-in.
#include <dlfcn.h>
#include <stdio.h>

#include "tests/stress/check.h"

int main(int count, char **arguments)
{
    void *plugin = count == 2 ? dlopen(arguments[1], RTLD_NOW) : NULL;
    CHECK(plugin);
    int (*run)(void) = dlsym(plugin, "plugin_run");
    CHECK(run());
    puts("ok");
}
