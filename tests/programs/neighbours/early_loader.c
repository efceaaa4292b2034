// A library of a C program whose constructor loads a C++ plug-in, before holdup's constructor runs.
#include <dlfcn.h>
#include <stdlib.h>

#include "tests/stress/check.h"

int (*early_function)(void);

__attribute__((constructor)) static void load_plugin(void)
{
    void *plugin = dlopen(getenv("PLUGIN"), RTLD_NOW);
    CHECK(plugin && (early_function = dlsym(plugin, "use_new")));
}
