// A C program loads a C++ plugin privately, so no operator new is in the global scope. The plugin
// allocates and throws, and is unloaded and loaded again.
#include <dlfcn.h>
#include <stdio.h>

#include "tests/stress/check.h"

int main(void)
{
    for (int i = 0; i < 3; i++) {
        void *plugin = dlopen("cxx_plugin.so", RTLD_NOW | RTLD_LOCAL);
        CHECK(plugin);
        int (*use_new)(void) = dlsym(plugin, "use_new");
        CHECK(use_new && use_new() && dlclose(plugin) == 0);
    }
    puts("ok");
}
