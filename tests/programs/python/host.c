// Embeds Python through dlopen. Usage: host LIBPYTHON CODE. The code can call keep_block by ctypes.
#include <dlfcn.h>
#include <stdlib.h>

void *volatile kept;

__attribute__((noinline)) void keep_block(void)
{
    kept = malloc(7001);
}

int main(int count, char **arguments)
{
    void *library = count == 3 ? dlopen(arguments[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
    if (!library)
        return 2;
    ((void (*)(void))dlsym(library, "Py_Initialize"))();
    int failed = ((int (*)(const char *))dlsym(library, "PyRun_SimpleString"))(arguments[2]);
    ((void (*)(void))dlsym(library, "Py_Finalize"))();
    return failed != 0;
}
