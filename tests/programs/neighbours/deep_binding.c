// Loads a plug-in as PHP does, so that its calls go to its own dependencies first. Blocks pass
// between the two in both directions, and none is leaked.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/stress/check.h"

int main(int count, char **arguments)
{
    void *blocks[100], *plugin = count == 2 ? dlopen(arguments[1], RTLD_NOW | RTLD_DEEPBIND) : NULL;
    CHECK(plugin);
    void *(*make)(void) = dlsym(plugin, "plugin_make");
    void (*drop)(void *) = dlsym(plugin, "plugin_drop");
    for (int index = 0; index < 100; index++)
        free(make());
    for (int index = 0; index < 100; index++)
        blocks[index] = malloc(1000);
    for (int index = 0; index < 100; index++)
        drop(blocks[index]);
    puts("ok");
}
